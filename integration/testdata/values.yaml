# Turns on every part of the chart.
image: registry.example/metagate:1
store: s3://models/live?region=eu-west-1
storeSecret: bucket
env: [{name: GOGC, value: "200"}]
tlsSecret: tls
tokensSecret: tokens
mutualTLS: true
serving:
  require: [eurusd, equities@shadow]
  args: [--max-streams=512]
  decisionLog: {storageClass: fast}
worker:
  temporal: {address: "temporal:7233"}
  apiKeySecret: temporal
monitoring:
  enabled: true
  labels: {release: prometheus}
