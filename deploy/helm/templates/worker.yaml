{{- $temporal := .Values.worker.temporal }}
{{- if $temporal.address }}
{{- $args := list "worker" (print "--temporal=" $temporal.address) (print "--namespace=" $temporal.namespace)
  (print "--task-queue=" $temporal.taskQueue) (print "--temporal-tls=" $temporal.tls) }}
{{- include "metagate.deployment" (dict "root" . "role" "worker" "args" $args "grace" 20) }}
{{- end }}
