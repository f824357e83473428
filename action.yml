name: Roundtable review
description: A panel of independent AI reviewers for pull requests. Green means reviewed.
branding:
  icon: users
  color: green

inputs:
  plugins:
    description: Packages with more checks or seats, as requirement lines with a version and a hash.
  sandbox:
    description: Set to true if the config has prove, to install bubblewrap on the runner.
  github-token:
    description: Needs to write contents, issues, pull requests and statuses, and to read actions and checks.
    default: ${{ github.token }}
  app-id:
    description: The id of your own GitHub App. The action then acts as the App, not with the token.
  app-private-key:
    description: That App's private key. Keep it in an environment for the default branch only.
  anthropic-api-key:
    description: The key for Anthropic models. Left empty, ANTHROPIC_API_KEY is used if it is set.
  openai-api-key:
    description: The key for OpenAI models. Left empty, OPENAI_API_KEY is used if it is set.
  gemini-api-key:
    description: The key for Gemini models. Left empty, GEMINI_API_KEY is used if it is set.
  openrouter-api-key:
    description: The key for OpenRouter. Left empty, OPENROUTER_API_KEY is used if it is set.
  anthropic-federation-rule-id:
    description: Signs in to Anthropic with the job's identity token, in place of a key.
  anthropic-organization-id:
    description: For federation, the id of the Anthropic organisation.
  anthropic-service-account-id:
    description: For federation, the id of the service account that the rule names.
  anthropic-workspace-id:
    description: For federation, the workspace, if the rule covers several.
  config:
    description: The config's path on the default branch, if it is not .roundtable/config.yml.
  model:
    description: The model of the default panel, as PROVIDER:NAME.
  quorum:
    description: How many reviewers must approve (all, majority, any_one or a number).
  block-on:
    description: The lowest severity that blocks the merge (low, medium, high or critical).
  budget-usd:
    description: The most that one run may spend on models, in US dollars.
  language:
    description: The language that the reviewers write in.
  bot-login:
    description: The account that the token posts as, if it is not github-actions[bot].
  log-branch:
    description: The branch that holds the log, if it is not roundtable/log.
  stage:
    description: This job's part in a review that is spread over a matrix (submit, share or gate).
  shard:
    description: For the stage share, this job's entry in the output matrix.
  shards:
    description: For the stage submit, the most shards. By default, 4.
  handover:
    description: For the stages share and gate, the output handover of the stage submit.
  pushes-per-minute:
    description: For the stage share, how often all the shards together may push. By default, 6.

outputs:
  verdict:
    description: approved, changes_requested, incomplete or waiting. Empty if nothing was reviewed.
    value: ${{ steps.run.outputs.verdict }}
  findings:
    description: The number of open findings.
    value: ${{ steps.run.outputs.findings }}
  blocking:
    description: The number of findings that block the merge.
    value: ${{ steps.run.outputs.blocking }}
  cost-usd:
    description: What the models cost, in US dollars.
    value: ${{ steps.run.outputs.cost-usd }}
  sarif-file:
    description: The path of a SARIF file with the findings, less the dismissed ones.
    value: ${{ steps.run.outputs.sarif-file }}
  pull-request:
    description: The number of the pull request that the other outputs are about.
    value: ${{ steps.run.outputs.pull-request }}
  head:
    description: Its head commit. Give it to upload-sarif as sha, with the ref refs/pull/NUMBER/head.
    value: ${{ steps.run.outputs.head }}
  matrix:
    description: From the stage submit, the shards' numbers as a JSON list. It may be empty.
    value: ${{ steps.run.outputs.matrix }}
  handover:
    description: From the stage submit, what the later stages need. Empty if nothing is spread.
    value: ${{ steps.run.outputs.handover }}

runs:
  using: composite
  steps:
    - name: Install roundtable-bot
      id: install
      shell: bash
      env:
        ROUNDTABLE_PLUGINS: ${{ inputs.plugins }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/install.sh"

    - name: Install the sandbox, if asked
      shell: bash
      env:
        ROUNDTABLE_SANDBOX: ${{ inputs.sandbox }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/sandbox.sh"

    - name: Run roundtable-bot
      id: run
      shell: bash
      env:
        ROUNDTABLE_PYTHON: ${{ steps.install.outputs.python }}
        GIVEN_GITHUB_TOKEN: ${{ inputs.github-token }}
        GIVEN_ROUNDTABLE_APP_ID: ${{ inputs.app-id }}
        GIVEN_ROUNDTABLE_APP_PRIVATE_KEY: ${{ inputs.app-private-key }}
        GIVEN_ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        GIVEN_OPENAI_API_KEY: ${{ inputs.openai-api-key }}
        GIVEN_GEMINI_API_KEY: ${{ inputs.gemini-api-key }}
        GIVEN_OPENROUTER_API_KEY: ${{ inputs.openrouter-api-key }}
        GIVEN_ANTHROPIC_FEDERATION_RULE_ID: ${{ inputs.anthropic-federation-rule-id }}
        GIVEN_ANTHROPIC_ORGANIZATION_ID: ${{ inputs.anthropic-organization-id }}
        GIVEN_ANTHROPIC_SERVICE_ACCOUNT_ID: ${{ inputs.anthropic-service-account-id }}
        GIVEN_ANTHROPIC_WORKSPACE_ID: ${{ inputs.anthropic-workspace-id }}
        GIVEN_ROUNDTABLE_CONFIG: ${{ inputs.config }}
        GIVEN_ROUNDTABLE_MODEL: ${{ inputs.model }}
        GIVEN_ROUNDTABLE_QUORUM: ${{ inputs.quorum }}
        GIVEN_ROUNDTABLE_BLOCK_ON: ${{ inputs.block-on }}
        GIVEN_ROUNDTABLE_BUDGET_USD: ${{ inputs.budget-usd }}
        GIVEN_ROUNDTABLE_LANGUAGE: ${{ inputs.language }}
        GIVEN_ROUNDTABLE_BOT_LOGIN: ${{ inputs.bot-login }}
        GIVEN_ROUNDTABLE_LOG_BRANCH: ${{ inputs.log-branch }}
        GIVEN_ROUNDTABLE_STAGE: ${{ inputs.stage }}
        GIVEN_ROUNDTABLE_SHARD: ${{ inputs.shard }}
        GIVEN_ROUNDTABLE_SHARDS: ${{ inputs.shards }}
        GIVEN_ROUNDTABLE_HANDOVER: ${{ inputs.handover }}
        GIVEN_ROUNDTABLE_PUSHES_PER_MINUTE: ${{ inputs.pushes-per-minute }}
      run: |
        # An empty input must not blank a variable that the workflow or the runner has set.
        for given in ${!GIVEN_GITHUB_@} ${!GIVEN_ANTHROPIC_@} ${!GIVEN_OPENAI_@} \
          ${!GIVEN_GEMINI_@} ${!GIVEN_OPENROUTER_@} ${!GIVEN_ROUNDTABLE_@}; do
          if [ -n "${!given}" ]; then export "${given#GIVEN_}=${!given}"; fi
          unset "$given"
        done
        python=$ROUNDTABLE_PYTHON
        unset ROUNDTABLE_PYTHON
        # With -I, no file in the workspace can stand in for a module.
        exec "$python" -I -m roundtable_bot action
