# Rotates the secrets whose rotate_after has passed, and hands each new one to
# its receiver. On other days it changes nothing.
name: Payhook rotation

on:
  schedule:
    # Before the drift check, which reports a rotation that is overdue.
    - cron: "17 19 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: payhook-rotate
  cancel-in-progress: false

defaults:
  run:
    shell: bash
    working-directory: infra

jobs:
  rotate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # Keep the admin token in an environment that only the default branch may use.
    environment: payhook
    env:
      PAYHOOK_URL: ${{ vars.PAYHOOK_URL }}
      PAYHOOK_TOKEN: ${{ secrets.PAYHOOK_ADMIN_TOKEN }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: ./.github/actions/setup-payhook
        with:
          repository: ${{ vars.PAYHOOK_REPOSITORY }}
          ref: ${{ vars.PAYHOOK_REF }}

      - name: Initialise
        run: terraform init -input=false

      # Target whatever hands a secret to its receiver. That brings the secret
      # along, so that no key is rotated without being delivered.
      - name: Plan the rotation
        run: |
          terraform plan -input=false -lock-timeout=5m -out="$RUNNER_TEMP/rotate.tfplan" \
            -target=terraform_data.orders_secret

      # A target also brings along its endpoint and source. Applying a change to
      # those could, for one, switch on an endpoint that a person switched off.
      - name: Refuse any other change to Payhook
        run: |
          others=$(terraform show -json "$RUNNER_TEMP/rotate.tfplan" | jq -r '
            .resource_changes[]?
            | select(.mode == "managed" and (.type | startswith("payhook_")) and .change.actions != ["no-op"])
            | select((.type | endswith("_secret")) and .change.actions == ["update"] | not)
            | .address')
          if [ -n "$others" ]; then
            printf 'Nothing was rotated. Review and apply the changes to these first:\n%s\n' "$others"
            exit 1
          fi

      - name: Rotate
        run: terraform apply -input=false -lock-timeout=5m "$RUNNER_TEMP/rotate.tfplan"

      - name: Remove the plan
        if: ${{ always() }}
        run: rm -f "$RUNNER_TEMP/rotate.tfplan"
