# The real servers that `make integration` and `make fleet-test` start on loopback.
channels:
  - conda-forge
dependencies:
  - minio-server
  - temporalio-cli
  - kubernetes-server
  - kubernetes-client
  - kubernetes-helm
  - etcd
  - docker-compose
