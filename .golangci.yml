# Run from the repository root: go tool -modfile=tools/lint/go.mod golangci-lint run
version: "2"

run:
  build-tags: [integration]

linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, revive, unconvert, unparam]
  exclusions:
    generated: strict
    presets: [std-error-handling]
  settings:
    # misspell has no locale, so it accepts both British and American spelling.
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allow-types-before: "*testing.T,testing.TB"}]
        - name: error-naming
        - name: error-return
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: var-naming
    # Imports run one way: cmd → internal/cli → server → store, engine.
    # In each rule, an allowed package is an exception to a shorter denied prefix.
    depguard:
      rules:
        cmd:
          list-mode: lax
          files: ["${base-path}/cmd/**", "!$test"]
          allow: [github.com/metagate/metagate/internal/cli]
          deny:
            - {pkg: github.com/metagate/metagate, desc: a command only calls internal/cli}
        cli:
          files: ["$all", "!${base-path}/cmd/**", "!${base-path}/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/metagate/metagate/internal/cli, desc: only cmd imports the command line}
        store:
          list-mode: lax
          files: ["${base-path}/store/**", "!$test"]
          allow: [github.com/metagate/metagate/store]
          deny:
            - {pkg: github.com/metagate/metagate, desc: the store knows only bytes and names}
        api:
          list-mode: lax
          files: ["${base-path}/api/**", "!$test"]
          allow: [github.com/metagate/metagate/api]
          deny:
            - {pkg: github.com/metagate/metagate, desc: clients import the API without the service}
        engine:
          list-mode: lax
          files: ["${base-path}/engine/**"]
          allow:
            - github.com/metagate/metagate/api/metagate/v1
            - github.com/metagate/metagate/engine
            - github.com/metagate/metagate/internal/sim
          deny:
            - {pkg: github.com/metagate/metagate, desc: the engine knows nothing of the service around it}
        engine-root:
          files: ["${base-path}/engine/*.go", "!$test"]
          deny:
            - {pkg: github.com/metagate/metagate/internal, desc: simulated markets are for tests}
        engine-libraries:
          files: ["${base-path}/engine/*/**"]
          deny:
            - {pkg: github.com/metagate/metagate/api, desc: &slices packages below engine know only slices and options}
            - {pkg: github.com/metagate/metagate/internal, desc: *slices}
            - {pkg: google.golang.org/grpc, desc: *slices}
            - {pkg: google.golang.org/protobuf, desc: *slices}
        engine-io:
          files: ["${base-path}/engine/*/**", "!$test"]
          deny:
            - {pkg: net, desc: &io packages below engine do no I/O}
            - {pkg: os, desc: *io}

formatters:
  enable: [gofmt, goimports]
  exclusions:
    generated: strict

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
