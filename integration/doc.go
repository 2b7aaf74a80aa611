// Package integration tests the metagate program and the files in deploy/ against real servers, on loopback:
//
//	go test -tags integration ./integration
//
// It needs these on PATH: openssl, pgrep, minio, prometheus, promtool, docker-compose, helm, kubectl, kube-apiserver
// and etcd. METAGATE_BINARY may give the absolute path of a metagate program; otherwise the tests build one.
package integration
