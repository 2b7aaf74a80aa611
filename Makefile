# Targets beyond build, test, race and kernels need programs on PATH. .ci/run installs them.

TOOLS := $(CURDIR)/.tools
export PATH := $(TOOLS):$(PATH)
export METAGATE_BINARY := $(CURDIR)/metagate

# The packages with vector kernels, or with results that rest on them.
KERNELS := ./engine/internal/kernel ./engine/label ./engine/hmm ./engine/forest ./engine/nn ./engine/vsn ./engine/feature
# The packages that share memory between goroutines.
CONCURRENT := ./engine/internal/parallel ./engine/nn ./store ./server/... ./api/... ./internal/fleet ./internal/table
INTEGRATED = $(sort $(dir $(addprefix ./,$(shell git grep -l '^//go:build integration' -- '*_test.go'))))

.PHONY: build test race kernels integration fleet-test python-test lint generate fresh tools release

build:
	go build -o metagate ./cmd/metagate

test:
	go test ./...

race:
	go test -race $(CONCURRENT)
	go test -race -run 'ThreadCount|IgnoreLaterBars|SetsTheBarriers' ./engine

# The slower kernel paths, and a build for a processor that has only the portable one.
kernels:
	GODEBUG=cpu.avx512f=off go test -count=1 ./engine/internal/kernel
	GODEBUG=cpu.avx512f=off,cpu.avx2=off go test -count=1 $(KERNELS)
	GODEBUG=cpu.avx512f=off,cpu.avx2=off go test -count=1 -run 'Stored|FilterEquals' ./engine
	GOARCH=arm64 go vet ./engine/internal/kernel

# Real programs on loopback: minio, prometheus, promtool, docker-compose and chromium. Also the server's own
# tests, such as swaps under load and every call with each role, and the model decoder's fuzz seeds.
integration: build
	go test -tags integration -count=1 -skip '^TestFleet' $(INTEGRATED) ./server/...
	go test -count=1 -run '^Fuzz' ./engine ./engine/archive

# The same with temporal, helm, kubectl, kube-apiserver and etcd.
fleet-test: build
	go test -tags integration -count=1 -run '^TestFleet' $(INTEGRATED)

python-test: build
	cd api/python && pytest --quiet

lint: tools
	go vet ./...
	golangci-lint run
	buf lint
	buf format --diff --exit-code
	ruff check
	ruff format --check
	cd api/python && mypy
	mypy --ignore-missing-imports bench/peers
	for script in $$(git ls-files '*/testdata/*.py'); do mypy --ignore-missing-imports $$script || exit; done

generate: tools
	buf generate
	go generate ./engine/internal/kernel
	api/python/generate

fresh: generate
	git diff --stat --exit-code
	test -z "$$(git status --porcelain)"

release:
	scripts/release

tools:
	go build -C tools -o $(TOOLS)/ tool
	go build -C tools/lint -o $(TOOLS)/ tool
