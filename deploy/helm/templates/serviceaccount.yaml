apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "metagate.selector" (dict "root" .) | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccountAnnotations }}
