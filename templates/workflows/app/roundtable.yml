# Reviews pull requests, and sets the commit status `roundtable/quorum` as your own GitHub App.
# Do not check out or run a pull request's code here: this job holds the App's key.
# For a `sarif` check, scan the pull request's head, not its merge commit, in a job of its own.
name: Roundtable

# Only events that run on the default branch, since no other may use the environment.
on:
  issue_comment:
    types: [created]
  # Pull requests, their reviews and the merge queue. Nothing that the relay produces is read.
  workflow_run: # zizmor: ignore[dangerous-triggers]
    workflows: [Roundtable relay]
    types: [completed]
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
  panel:
    name: panel
    if: >-
      (github.event_name == 'issue_comment'
      && github.event.comment.user.type != 'Bot'
      && contains(github.event.comment.body, '/roundtable'))
      || (github.event_name == 'workflow_run'
      && (startsWith(github.event.workflow_run.event, 'pull_request')
      || github.event.workflow_run.event == 'merge_group')
      && github.event.workflow_run.conclusion == 'success')
      || (github.event_name == 'push'
      && github.ref_name == github.event.repository.default_branch)
      || github.event_name == 'workflow_dispatch'
    # On the job, so that an event which `if` turns away cannot displace a run that is waiting.
    concurrency:
      group: >-
        roundtable-${{ github.event.issue.number
        || inputs.pull-request
        || (github.event.workflow_run && format('{0}:{1}',
        github.event.workflow_run.head_repository.full_name, github.event.workflow_run.head_branch))
        || format('run-{0}', github.run_id) }}
      cancel-in-progress: false
    runs-on: ubuntu-latest
    timeout-minutes: 60
    environment: roundtable
    permissions: {} # The App has its own.
    steps:
      - id: roundtable
        uses: OWNER/REPO@REF
        with:
          app-id: ${{ vars.ROUNDTABLE_APP_ID }}
          app-private-key: ${{ secrets.ROUNDTABLE_APP_PRIVATE_KEY }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          gemini-api-key: ${{ secrets.GEMINI_API_KEY }}
          openrouter-api-key: ${{ secrets.OPENROUTER_API_KEY }}
