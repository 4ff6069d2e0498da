# "make dist" builds these archives unsigned. To publish, tag vX.Y.Z and run
# "goreleaser release --clean" with ADDRESS and GPG_FINGERPRINT set.
version: 2
project_name: terraform-provider-payhook

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - id: provider
    binary: "{{ .ProjectName }}_v{{ .Version }}"
    targets: &targets [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: &ldflags
      - -s -w -X terraform-provider-payhook/internal/api.Release={{ .Version }} -X main.address={{ .Env.ADDRESS }}
    mod_timestamp: "{{ .CommitTimestamp }}"
  - id: payhook
    main: ./internal/cmd/payhook
    binary: payhook
    targets: *targets
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: *ldflags
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - id: provider
    ids: [provider]
    formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
  - id: payhook
    ids: [payhook]
    formats: [zip]
    name_template: "payhook_{{ .Version }}_{{ .Os }}_{{ .Arch }}"

checksum:
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  extra_files: &manifest
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

signs:
  - artifacts: checksum
    args: [--batch, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --detach-sign, "${artifact}"]

release:
  extra_files: *manifest

changelog:
  disable: true
