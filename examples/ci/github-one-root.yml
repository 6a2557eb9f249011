# Comments on each pull request with its plan, and applies the main branch.
#
# Copy this to .github/workflows/, fill in OWNER and REF, and log in to your cloud where it says. The root needs a
# remote backend. A saved plan holds secrets, so none leaves the job that made it.
name: Terrane

on:
  pull_request:
  push:
    branches: [main]

permissions: {}

# A run that has begun is never cancelled: a killed apply leaves its lock behind.
concurrency: terrane-${{ github.ref }}

env:
  TF_IN_AUTOMATION: "1"
  TF_INPUT: "0"

jobs:
  plan:
    # A plan runs the providers and programs that the branch names, so a fork gets none.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/terrane/.github/actions/install@REF
      # Log in to your cloud here, with a role that can only read.
      - run: terrane fmt -check -diff -recursive
      - run: terrane init -lockfile=readonly
      - run: terrane plan -lock=false -out=next.plan
      - run: terrane show -markdown next.plan > comment.md
      - uses: actions/upload-artifact@v4
        with:
          name: comment
          path: comment.md
          retention-days: 1

  # A job of its own, so that nothing that a plan runs has a token that can write.
  comment:
    needs: plan
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: comment
      - run: gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body-file comment.md
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}

  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    # Keep the credentials that can write in this environment, and allow it only the main branch.
    environment: production
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/terrane/.github/actions/install@REF
      # Log in to your cloud here, with a role that can write.
      - run: terrane init -lockfile=readonly
      - run: terrane plan -lock-timeout=10m -out=next.plan
      - run: terrane show -markdown next.plan >> "$GITHUB_STEP_SUMMARY"
      - run: terrane apply -lock-timeout=10m next.plan
