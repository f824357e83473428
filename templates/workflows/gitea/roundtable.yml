# Reviews pull requests and sets the commit status `roundtable/quorum`.
# Do not check out or run a pull request's code here: this job holds secrets and a write token.
name: Roundtable

on:
  # This event runs the base branch's workflow, and gives a fork's pull request the secrets too.
  pull_request_target:
    types: [opened, reopened, synchronize, edited, closed, labeled]
  issue_comment:
    types: [created]
  pull_request_review:
    types: [submitted]
  pull_request_review_comment:
    types: [created]
  # A plan that reaches the default branch releases the pull requests that wait for it.
  push:
    branches: [DEFAULT_BRANCH]
    paths: [".roundtable/plans/**"]
  # For what starts no job with secrets: a dismissed approval, and comments on a fork's change.
  schedule:
    - cron: "*/15 * * * *"
  workflow_dispatch:
    inputs:
      pull-request:
        description: The number of a pull request. Leave it empty to catch up on all of them.
        type: string

jobs:
  panel:
    # This only saves jobs: the action ignores these events by itself too.
    if: >-
      !startsWith(github.event.comment.body, '<!-- roundtable:')
      && !startsWith(github.event.review.content, '<!-- roundtable:')
      && (github.event_name != 'issue_comment'
      || github.event.is_pull
      || contains(github.event.comment.body, '/roundtable'))
      && (github.event.action != 'label_updated'
      || contains(github.event.pull_request.labels.*.name, 'roundtable:run'))
    runs-on: ubuntu-latest
    steps:
      - id: roundtable
        uses: https://github.com/OWNER/REPO@REF
        env:
          ROUNDTABLE_LOOKUP_TOKEN: ${{ secrets.ROUNDTABLE_LOOKUP_TOKEN }}
        with:
          # The job's own token is only for saying why nothing was reviewed.
          github-token: ${{ secrets.ROUNDTABLE_TOKEN || github.token }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          gemini-api-key: ${{ secrets.GEMINI_API_KEY }}
          openrouter-api-key: ${{ secrets.OPENROUTER_API_KEY }}
