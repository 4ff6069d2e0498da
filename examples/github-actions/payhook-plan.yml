# Comments on a pull request with what it would change, and with anything that
# is already off. The job fails only when the plan does, as on a refused URL.
name: Payhook plan

on:
  pull_request:
    paths: [infra/**]

permissions:
  contents: read
  pull-requests: write

defaults:
  run:
    shell: bash
    working-directory: infra

jobs:
  plan:
    # Pull requests from forks get no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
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

      - name: Plan
        run: |
          code=0
          payhook reconcile --dir . --lock-timeout 5m --format markdown |
            tee -a "$GITHUB_STEP_SUMMARY" "$RUNNER_TEMP/report.md" || code=$?
          # 2 means changes or findings, which are for the reviewers to judge.
          [ "$code" -eq 0 ] || [ "$code" -eq 2 ]

      - name: Comment
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
        run: |
          if [ -s "$RUNNER_TEMP/report.md" ]; then
            gh pr comment "$PULL_REQUEST" --body-file "$RUNNER_TEMP/report.md" --edit-last --create-if-none
          fi
