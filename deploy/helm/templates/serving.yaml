{{- $own := .Values.serving }}
{{- /* No training fits in one byte, so a serving pod refuses every Train, whatever the token. */}}
{{- $args := list "serve" "--train-memory=1"
  (print "--drain-delay=" $own.drainDelaySeconds "s") (print "--decision-log-keep=" $own.decisionLog.keepFiles) }}
{{- range $own.require }}{{ $args = append $args (print "--require=" .) }}{{ end }}
{{- $serving := dict "root" . "role" "serving" "args" $args }}
{{- include "metagate.service" $serving }}
---
# A StatefulSet only so that each replica's decision log outlives its pod.
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "metagate.metadata" $serving | nindent 2 }}
spec:
  serviceName: {{ .Release.Name }}-serving
  {{- if not $own.autoscaling.enabled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  # gRPC and the cluster's DNS each keep addresses for 30 seconds. Clients must learn of one replica before the next goes.
  minReadySeconds: 60
  selector:
    matchLabels: {{- include "metagate.selector" $serving | nindent 6 }}
  template: {{- include "metagate.pod" $serving | nindent 4 }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $own.decisionLog.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ $own.decisionLog.storage }}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "metagate.metadata" $serving | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "metagate.selector" $serving | nindent 6 }}
{{- if $own.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "metagate.metadata" $serving | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: {{ .Release.Name }}-serving}
  minReplicas: {{ $own.replicas }}
  maxReplicas: {{ $own.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $own.autoscaling.cpuPercent }}}
{{- end }}
