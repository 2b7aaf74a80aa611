{{- if .Values.monitoring.enabled }}
{{- $labels := include "metagate.selector" (dict "root" .) | fromYaml }}
{{- $metadata := dict "name" .Release.Name "labels" (merge dict $labels .Values.monitoring.labels) | toJson }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ $metadata }}
spec:
  selector:
    matchLabels: {{ toJson $labels }}
  endpoints:
    - port: http
      interval: 15s
      # One job for serving pods and trainers, under a name that the alerts look for.
      relabelings:
        - {action: replace, targetLabel: job, replacement: "metagate/{{ .Release.Namespace }}/{{ .Release.Name }}"}
      {{- if not .Values.insecure }}
      {{- $ca := dict "secret" (dict "name" .Values.tlsSecret "key" "ca.crt") }}
      {{- $host := printf "%s-serving.%s.svc" .Release.Name .Release.Namespace }}
      scheme: https
      tlsConfig: {{ merge dict .Values.monitoring.tlsConfig (dict "ca" $ca "serverName" $host) | toJson }}
      authorization:
        credentials: {name: {{ quote .Values.tokensSecret }}, key: research.token}
      {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ $metadata }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  labels: {{ merge (dict "grafana_dashboard" "1") $labels | toJson }}
data:
  metagate.json: | {{- .Files.Get "monitoring/dashboard.json" | nindent 4 }}
{{- end }}
