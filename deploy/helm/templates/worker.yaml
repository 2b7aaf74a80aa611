{{- $own := .Values.worker }}
{{- if $own.temporal.address }}
{{- $args := list "worker" (print "--train-memory=" $own.jobMemory)
  (print "--temporal=" $own.temporal.address) (print "--temporal-tls=" $own.temporal.tls)
  (print "--namespace=" $own.temporal.namespace) (print "--task-queue=" $own.temporal.taskQueue) }}
{{- include "metagate.deployment" (dict "root" . "role" "worker" "args" $args) }}
{{- end }}
