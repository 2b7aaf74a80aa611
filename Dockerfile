FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
RUN mkdir -p /out/data && CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -o /out/metagate \
    -ldflags "-s -w -X github.com/metagate/metagate/internal/cli.version=$VERSION" ./cmd/metagate

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/metagate /usr/bin/
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# The store, the decision log and uploads go here, and nothing is written elsewhere.
WORKDIR /data
VOLUME /data
# On these addresses, serve needs TLS with tokens or client certificates, or METAGATE_INSECURE=true.
ENV METAGATE_LISTEN=:50051 METAGATE_HTTP=:8080 TMPDIR=/data PATH=/usr/bin
EXPOSE 50051 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["metagate", "health"]
ENTRYPOINT ["metagate"]
CMD ["serve"]
