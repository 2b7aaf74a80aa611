{{- $trainer := dict "root" . "role" "trainer" "args" (list "serve" (print "--train-memory=" .Values.trainer.jobMemory)) }}
{{- include "metagate.service" $trainer }}
---
{{ include "metagate.deployment" $trainer }}
