name: Set up Payhook
description: Installs Terraform, the payhook command and the provider.

inputs:
  repository:
    description: The repository that holds Payhook's source, as owner/name.
    required: true
  ref:
    description: The tag or commit to build.
    required: true

runs:
  using: composite
  steps:
    # The wrapper would change the exit codes and the output that reconcile reads.
    - uses: hashicorp/setup-terraform@v3
      with:
        terraform_version: 1.15.5
        terraform_wrapper: false

    - uses: actions/checkout@v5
      with:
        repository: ${{ inputs.repository }}
        ref: ${{ inputs.ref }}
        path: .payhook
        persist-credentials: false

    - uses: actions/setup-go@v6
      with:
        go-version-file: .payhook/go.mod
        cache-dependency-path: .payhook/go.sum

    - shell: bash
      run: |
        make -C .payhook install BINDIR="$RUNNER_TEMP/bin"
        echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
