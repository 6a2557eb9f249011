# Plans the roots that a change touches, a job for each, and applies those very plans on the main branch.
#
# Copy this to .github/workflows/, and per-root.sh to ci/. The runners need terrane, git, jq and cloud credentials,
# and the roots need a remote backend. Saved plans hold secrets, so keep the repository's artifacts private.
name: Terrane

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  TF_IN_AUTOMATION: "1"

jobs:
  roots:
    # A plan runs the providers and programs that the branch names, so a fork gets none.
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted
    outputs:
      waves: ${{ steps.list.outputs.waves }}
      count: ${{ steps.list.outputs.count }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - id: list
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          # The main branch takes every root, so that a run which failed or was skipped leaves nothing behind.
          terrane roots ${BASE:+"-changed=$BASE"} -json > roots.json
          if ! jq -e '.waves | length <= 3' roots.json; then
            echo "::error::There are more waves than this workflow has jobs for. Add a job for each."
            exit 1
          fi
          jq -r '"waves=\(.waves | tojson)", "count=\(.waves | length)"' roots.json >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v4
        with:
          name: roots
          path: roots.json

  wave-0:
    needs: roots
    if: fromJSON(needs.roots.outputs.count) > 0
    runs-on: self-hosted
    strategy:
      matrix:
        root: ${{ fromJSON(needs.roots.outputs.waves)[0] }}
    steps: &plan
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: roots
      - uses: actions/download-artifact@v5
        with:
          pattern: plan-*
          path: plans
          merge-multiple: true
      - run: ci/per-root.sh plan "$ROOT"
        env:
          ROOT: ${{ matrix.root }}
      - uses: actions/upload-artifact@v4
        with:
          name: plan-${{ github.job }}-${{ strategy.job-index }}
          path: plans
          retention-days: 1

  wave-1:
    needs: [roots, wave-0]
    if: fromJSON(needs.roots.outputs.count) > 1
    runs-on: self-hosted
    strategy:
      matrix:
        root: ${{ fromJSON(needs.roots.outputs.waves)[1] }}
    steps: *plan

  wave-2:
    needs: [roots, wave-1]
    if: fromJSON(needs.roots.outputs.count) > 2
    runs-on: self-hosted
    strategy:
      matrix:
        root: ${{ fromJSON(needs.roots.outputs.waves)[2] }}
    steps: *plan

  apply:
    needs: [wave-0, wave-1, wave-2]
    # A wave that has no roots is skipped, and that is no failure.
    if: github.event_name == 'push' && !failure() && !cancelled()
    runs-on: self-hosted
    # Give this environment a required reviewer.
    environment: production
    concurrency: terrane-apply
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: roots
      - uses: actions/download-artifact@v5
        with:
          pattern: plan-*
          path: plans
          merge-multiple: true
      - run: ci/per-root.sh apply
