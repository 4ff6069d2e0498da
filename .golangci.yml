version: "2"

run:
  timeout: 15m
  build-tags: [dist, pulumi]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - dupl
    - durationcheck
    - errorlint
    - exptostd
    - gocheckcompilerdirectives
    - gocritic
    - gocyclo
    - godox
    - gosec
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - noctx
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - sloglint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        # provider -> client -> api -> platform, and gateway -> api -> platform.
        # Tests may reach further, to start a real gateway.
        platform:
          list-mode: lax
          files: ["**/internal/platform/**", "!$test"]
          deny:
            - { pkg: terraform-provider-payhook/, desc: platform imports nothing else of Payhook }
        api:
          list-mode: lax
          files: ["**/internal/api/**", "!$test"]
          allow: [terraform-provider-payhook/internal/platform]
          deny:
            - { pkg: terraform-provider-payhook/, desc: api imports only platform }
        client:
          list-mode: lax
          files: ["**/internal/client/**", "!$test"]
          allow: [terraform-provider-payhook/internal/api, terraform-provider-payhook/internal/platform]
          deny:
            - { pkg: terraform-provider-payhook/, desc: client imports only api and platform }
        gateway:
          list-mode: lax
          files: ["**/internal/gateway/**", "!**/gatewaytest/**", "!$test"]
          allow:
            - terraform-provider-payhook/internal/api
            - terraform-provider-payhook/internal/gateway
            - terraform-provider-payhook/internal/platform
          deny:
            - { pkg: terraform-provider-payhook/, desc: the gateway shares only api and platform with its clients }
        provider-binary:
          list-mode: lax
          files:
            - "${base-path}/main.go"
            - "**/internal/provider/**"
            - "**/internal/client/**"
            - "**/internal/api/**"
            - "**/internal/platform/**"
            - "!$test"
          deny:
            - { pkg: terraform-provider-payhook/internal/gateway, desc: the provider links no gateway code }
            - { pkg: terraform-provider-payhook/internal/cli$, desc: the command links the gateway }
            - { pkg: terraform-provider-payhook/internal/reconcile, desc: the provider links no reconciler code }
            - { pkg: database/sql, desc: the provider links no database driver }
            - { pkg: github.com/jackc, desc: the provider links no database driver }
            - { pkg: github.com/pressly/goose, desc: the provider links no database driver }
            - { pkg: modernc.org, desc: the provider links no database driver }
    errcheck:
      exclude-functions:
        - (*database/sql.Tx).Rollback
    gocyclo:
      min-complexity: 25
    gosec:
      excludes:
        - G104 # errcheck covers it
        - G115 # flags every integer conversion
        - G204 # running the user's Terraform is the job
        - G304 # so is reading the files that they name
        - G702 # the same two, by taint analysis
        - G703
    misspell:
      ignore-rules: [tarrifs] # Bitsby's own spelling of a route
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - { name: unused-parameter, disabled: true } # interfaces fix most signatures, and unparam covers the rest
  exclusions:
    presets: [std-error-handling]
    rules:
      # Fixtures hold made-up secrets, seeded randomness and executable scripts.
      - path: _test\.go$
        linters: [gosec]
        text: "G(101|306|404):"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [terraform-provider-payhook]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
