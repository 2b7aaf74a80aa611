# `make generate` builds these plugins into .tools from the versions in tools/go.mod.
version: v2
plugins:
  - local: protoc-gen-go
    out: api
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: api
    opt: paths=source_relative
  - local: [go, run, ./server/internal/openapi]
    out: api
    strategy: all
