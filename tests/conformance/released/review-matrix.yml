# Spreads one large review over several runners. The Roundtable workflow calls it.
# Do not check out or run a pull request's code here: these jobs hold secrets and a write token.
name: Roundtable matrix

on:
  workflow_call:
    inputs:
      shards:
        description: The most runners that read one change, up to 32.
        type: number
        default: 4
      pushes-per-minute:
        description: How often all the shards together may push to the log. GitHub advises 6.
        type: number
        default: 6
      runs-on:
        description: The runners' label.
        type: string
        default: ubuntu-latest
      config:
        description: The config's path on the default branch, if it is not .roundtable/config.yml.
        type: string
      model:
        description: The model of the default panel, as PROVIDER:NAME.
        type: string
      quorum:
        description: How many reviewers must approve (all, majority, any_one or a number).
        type: string
      block-on:
        description: The lowest severity that holds the gate (low, medium, high or critical).
        type: string
      budget-usd:
        description: The most that all the jobs together may spend on models, in US dollars.
        type: string
      language:
        description: The language that the reviewers write in.
        type: string
      log-branch:
        description: The branch that holds the log, if it is not roundtable/log.
        type: string
    secrets:
      ANTHROPIC_API_KEY:
        description: The key for Anthropic models.
        required: false
      OPENAI_API_KEY:
        description: The key for OpenAI models.
        required: false
    outputs:
      verdict:
        description: approved, changes_requested, incomplete or waiting.
        value: ${{ jobs.gate.outputs.verdict }}
      findings:
        description: The number of findings.
        value: ${{ jobs.gate.outputs.findings }}
      blocking:
        description: The number of findings that hold the gate.
        value: ${{ jobs.gate.outputs.blocking }}
      cost-usd:
        description: What the models cost in all the jobs, in US dollars.
        value: ${{ jobs.gate.outputs.cost-usd }}

permissions: {}

# Every job must seat the same panel, so all get the same settings and keys.
env:
  ROUNDTABLE_CONFIG: ${{ inputs.config }}
  ROUNDTABLE_MODEL: ${{ inputs.model }}
  ROUNDTABLE_QUORUM: ${{ inputs.quorum }}
  ROUNDTABLE_BLOCK_ON: ${{ inputs.block-on }}
  ROUNDTABLE_BUDGET_USD: ${{ inputs.budget-usd }}
  ROUNDTABLE_LANGUAGE: ${{ inputs.language }}
  ROUNDTABLE_LOG_BRANCH: ${{ inputs.log-branch }}

jobs:
  submit:
    name: submit
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: 30
    permissions:
      actions: read # When a fork's head was pushed.
      contents: write # The log's branch.
      issues: write # Reactions.
      pull-requests: write # Answers to commands that are refused.
      statuses: write # `roundtable/quorum`.
    outputs:
      matrix: ${{ steps.roundtable.outputs.matrix }}
      handover: ${{ steps.roundtable.outputs.handover }}
    steps:
      - id: roundtable
        uses: OWNER/REPO@REF
        with:
          stage: submit
          shards: ${{ inputs.shards }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}

  share:
    name: share
    needs: submit
    # GitHub takes an empty matrix for an error.
    if: needs.submit.outputs.handover != ''
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.submit.outputs.matrix || '[]') }}
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: 180
    permissions:
      actions: read # Whether a run that claimed a turn is still alive.
      contents: write # The log's branch.
      pull-requests: read # The description.
    steps:
      - id: roundtable
        uses: OWNER/REPO@REF
        with:
          stage: share
          shard: ${{ matrix.shard }}
          handover: ${{ needs.submit.outputs.handover }}
          pushes-per-minute: ${{ inputs.pushes-per-minute }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}

  gate:
    name: gate
    needs: [submit, share]
    # It runs whatever became of the others. Under `always()` alone, nobody could cancel its spending.
    if: >-
      always() && (!cancelled()
      || (needs.submit.outputs.handover != '' && needs.share.result == 'cancelled'))
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: 60
    permissions:
      actions: read # Whether a run that claimed a turn is still alive.
      contents: write # The log's branch, plans and fixes, and resolving threads.
      issues: write # Replies and reactions on issues.
      pull-requests: write # The summary, threads and labels.
      statuses: write # `roundtable/quorum`.
    outputs:
      verdict: ${{ steps.roundtable.outputs.verdict }}
      findings: ${{ steps.roundtable.outputs.findings }}
      blocking: ${{ steps.roundtable.outputs.blocking }}
      cost-usd: ${{ steps.roundtable.outputs.cost-usd }}
    steps:
      - id: roundtable
        uses: OWNER/REPO@REF
        with:
          stage: gate
          handover: ${{ needs.submit.outputs.handover }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
