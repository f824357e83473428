# Reviews pull requests and sets the commit status `roundtable/quorum`.
# Do not check out or run a pull request's code here: this job holds secrets and a write token.
name: Roundtable

on:
  issue_comment:
    types: [created]
  pull_request:
    types: [opened, reopened, synchronize, ready_for_review, edited, closed]
  # Pull requests from forks and Dependabot. Nothing that the relay produces is read.
  workflow_run: # zizmor: ignore[dangerous-triggers]
    workflows: [Roundtable relay]
    types: [completed]
  merge_group:
  # A plan that reaches the default branch releases the pull requests that wait for it.
  push:
    branches: ["**"]
    paths: [".roundtable/plans/**"]
  workflow_dispatch:
    inputs:
      pull-request:
        description: The number of a pull request. Leave it empty to catch up on all of them.
        type: string

permissions: {}

jobs:
  # Never name a job `roundtable/quorum`: a skipped job would pass as the required check.
  panel:
    name: panel
    if: >-
      (github.event_name == 'issue_comment'
      && github.event.comment.user.type != 'Bot'
      && contains(github.event.comment.body, '/roundtable'))
      || (github.event_name == 'pull_request'
      && github.event.pull_request.head.repo.full_name == github.repository
      && github.event.pull_request.user.login != 'dependabot[bot]')
      || (github.event_name == 'workflow_run'
      && github.event.workflow_run.event == 'pull_request'
      && github.event.workflow_run.conclusion == 'success')
      || (github.event_name == 'push'
      && github.ref_name == github.event.repository.default_branch)
      || github.event_name == 'merge_group'
      || github.event_name == 'workflow_dispatch'
    # On the job, so that an event which `if` turns away cannot displace a run that is waiting.
    concurrency:
      group: >-
        roundtable-${{ github.event.issue.number
        || github.event.pull_request.number
        || inputs.pull-request
        || (github.event.workflow_run && format('{0}:{1}',
        github.event.workflow_run.head_repository.full_name, github.event.workflow_run.head_branch))
        || format('run-{0}', github.run_id) }}
      cancel-in-progress: false
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      actions: read # Whether a run that claimed a turn is still alive.
      contents: write # The log's branch, plans and fixes, and resolving threads.
      issues: write # Replies and reactions on issues.
      pull-requests: write # The summary, threads and labels.
      statuses: write # `roundtable/quorum`.
    steps:
      - id: roundtable
        uses: OWNER/REPO@REF
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
