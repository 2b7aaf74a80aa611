# Required: the image that you built from the Dockerfile, with its tag or digest.
image: ""
imagePullSecrets: []

# Required: the bucket that every pod shares, such as s3://models/live?region=eu-west-1.
store: ""
# A Secret whose keys become variables, such as AWS_ACCESS_KEY_ID. Or give the service account a cloud role.
storeSecret: ""
serviceAccountAnnotations: {}
# More variables for every pod, such as OTEL_EXPORTER_OTLP_ENDPOINT.
env: []

# Required: a Secret with tls.crt, tls.key and ca.crt.
tlsSecret: ""
# Required: a Secret with the token file as "tokens" and, for monitoring, a research token as "research.token".
tokensSecret: ""
# Callers must also present a certificate that ca.crt signed.
mutualTLS: false
# Do without those Secrets, where a service mesh encrypts and authorises every call.
insecure: false

serving:
  # The models, as name or name@alias, that a replica must have loaded to be ready.
  require: []
  # More flags of "metagate serve".
  args: []
  # The least number, when autoscaling is on.
  replicas: 3
  autoscaling: {enabled: true, maxReplicas: 12, cpuPercent: 50}
  # How long a stopping replica goes on taking calls, and then how long they have to end.
  drainDelaySeconds: 10
  drainTimeoutSeconds: 20
  # Each replica has a volume of its own, which outlives it. The default keeps 64 full files' worth, 16 GiB.
  decisionLog: {storage: 20Gi, storageClass: "", keepFiles: 64}
  # No CPU limit, since throttling would stall orders. Memory covers 1 GiB each of models and stream bars, twice.
  resources:
    requests: {cpu: "1", memory: 2Gi}
    limits: {memory: 4Gi}
  nodeSelector: {}
  tolerations: []

# Servers for Train, Label and Predict. A job is listed and cancelled only on the one that runs it.
trainer:
  replicas: 1
  args: []
  # The most that one job may need. Keep it below the memory limit.
  jobMemory: 8GiB
  # How long jobs have to end when a pod stops.
  drainTimeoutSeconds: 900
  resources:
    requests: {cpu: "2", memory: 10Gi}
    limits: {memory: 10Gi}
  nodeSelector: {}
  tolerations: []

# Temporal workers, which exist only if the address is set.
worker:
  temporal: {address: "", namespace: default, taskQueue: metagate, tls: true}
  # A Secret with Temporal's API key as "api-key".
  apiKeySecret: ""
  replicas: 2
  # More flags of "metagate worker".
  args: []
  jobMemory: 8GiB
  # How long models have to finish when a pod stops, before they go to other workers.
  drainTimeoutSeconds: 120
  resources:
    requests: {cpu: "2", memory: 10Gi}
    limits: {memory: 10Gi}
  nodeSelector: {}
  tolerations: []

# A ServiceMonitor and a PrometheusRule, which need the Prometheus operator, and the dashboard for Grafana's sidecar.
monitoring:
  enabled: false
  # The labels by which your Prometheus selects them.
  labels: {}
  # Merged into the ServiceMonitor's tlsConfig. With mutualTLS, give cert and keySecret.
  tlsConfig: {}
