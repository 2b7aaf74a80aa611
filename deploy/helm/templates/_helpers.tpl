{{/* Most of these take a dict of "root", the chart's scope, and "role": serving, trainer or worker. */}}

{{- define "metagate.selector" -}}
app.kubernetes.io/name: metagate
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- with .role }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "metagate.metadata" -}}
name: {{ .root.Release.Name }}-{{ .role }}
labels: {{- include "metagate.selector" . | nindent 2 }}
{{- end }}

{{/* A pod's template. It also takes "args": the command, and the flags that are the role's own. */}}
{{- define "metagate.pod" -}}
{{- $all := .root.Values }}
{{- $own := get $all .role }}
{{- $serves := ne .role "worker" }}
{{- $secure := and $serves (not $all.insecure) -}}
metadata:
  labels: {{- include "metagate.selector" . | nindent 4 }}
spec:
  serviceAccountName: {{ .root.Release.Name }}
  automountServiceAccountToken: false
  enableServiceLinks: false # Their variables could be taken for METAGATE_ settings.
  terminationGracePeriodSeconds: {{ add ($own.drainDelaySeconds | default 0) $own.drainTimeoutSeconds 10 }}
  imagePullSecrets: {{ toJson $all.imagePullSecrets }}
  nodeSelector: {{ toJson $own.nodeSelector }}
  tolerations: {{ toJson $own.tolerations }}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "metagate.selector" . | nindent 10 }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: metagate
      image: {{ required "image is required" $all.image | quote }}
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      resources: {{ toJson $own.resources }}
      args:
        {{- toYaml .args | nindent 8 }}
        - --drain-timeout={{ $own.drainTimeoutSeconds }}s
        {{- if not (contains "://" $all.store) }}{{ fail "store must be a bucket's URL, since pods share no folder" }}{{ end }}
        - {{ print "--store=" $all.store | quote }}
        {{- if $secure }}
        - --tls-cert=/etc/metagate/tls/tls.crt
        - --tls-key=/etc/metagate/tls/tls.key
        - --tokens=/etc/metagate/tokens/tokens
        {{- if $all.mutualTLS }}
        - --client-ca=/etc/metagate/tls/ca.crt
        {{- end }}
        {{- else if $serves }}
        - --insecure
        {{- end }}
        {{- range $own.args }}
        - {{ quote . }}
        {{- end }}
      env:
        {{- if and (not $serves) $own.apiKeySecret }}
        - name: METAGATE_TEMPORAL_API_KEY
          valueFrom:
            secretKeyRef: {name: {{ quote $own.apiKeySecret }}, key: api-key}
        {{- end }}
        {{- range $all.env }}
        - {{ toJson . }}
        {{- end }}
      {{- with $all.storeSecret }}
      envFrom:
        - secretRef: {name: {{ quote . }}}
      {{- end }}
      {{- if $serves }}
      ports:
        - {name: grpc, containerPort: 50051}
        - {name: http, containerPort: 8080}
      readinessProbe:
        {{- if $secure }}
        # The kubelet's gRPC probe cannot speak TLS. /readyz gives the same answer.
        httpGet: {path: /readyz, port: http, scheme: HTTPS}
        {{- else }}
        grpc: {port: 50051}
        {{- end }}
        periodSeconds: 2
      # Liveness ignores the store: a restart cannot mend a bucket, and would lose any halt that is not yet in it.
      {{- $alive := dict "path" "/healthz" "port" "http" "scheme" (ternary "HTTPS" "HTTP" $secure) | toJson }}
      startupProbe: {httpGet: {{ $alive }}, periodSeconds: 2, failureThreshold: 60}
      livenessProbe: {httpGet: {{ $alive }}, timeoutSeconds: 5}
      {{- end }}
      volumeMounts:
        - {name: data, mountPath: /data}
        {{- if $secure }}
        - {name: tls, mountPath: /etc/metagate/tls, readOnly: true}
        - {name: tokens, mountPath: /etc/metagate/tokens, readOnly: true}
        {{- end }}
  volumes:
    {{- if ne .role "serving" }}
    - {name: data, emptyDir: {}}
    {{- end }}
    {{- if $secure }}
    - name: tls
      secret: {secretName: {{ required "tlsSecret is required, unless insecure is true" $all.tlsSecret | quote }}}
    - name: tokens
      secret: {secretName: {{ required "tokensSecret is required, unless insecure is true" $all.tokensSecret | quote }}}
    {{- end }}
{{- end }}

{{/* A headless service, so that a client sees every pod and balances its calls over them. */}}
{{- define "metagate.service" -}}
apiVersion: v1
kind: Service
metadata: {{- include "metagate.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "metagate.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 50051}
    - {name: http, port: 8080}
{{- end }}

{{- define "metagate.deployment" -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "metagate.metadata" . | nindent 2 }}
spec:
  replicas: {{ (get .root.Values .role).replicas }}
  selector:
    matchLabels: {{- include "metagate.selector" . | nindent 6 }}
  template: {{- include "metagate.pod" . | nindent 4 }}
{{- end }}
