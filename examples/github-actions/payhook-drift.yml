# Fails when the gateway differs from the configuration or webhooks are not
# getting through. The job summary says what is off, and who changed it.
name: Payhook drift

on:
  schedule:
    - cron: "17 20 * * *"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash
    working-directory: infra

jobs:
  drift:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      PAYHOOK_URL: ${{ vars.PAYHOOK_URL }}
      PAYHOOK_TOKEN: ${{ secrets.PAYHOOK_READ_TOKEN }}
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

      # To repair as well, add --apply and --resend, and use an admin token.
      - name: Reconcile
        run: payhook reconcile --dir . --lock-timeout 5m --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
