{{- $own := .Values.trainer }}
{{- $args := list "serve" (print "--train-memory=" $own.jobMemory) (print "--drain-timeout=" $own.drainTimeoutSeconds "s") }}
{{- $trainer := dict "root" . "role" "trainer" "args" $args "grace" $own.drainTimeoutSeconds }}
{{- include "metagate.service" $trainer }}
---
{{ include "metagate.deployment" $trainer }}
