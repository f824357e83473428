# roundtable-bot reads this file from the base branch, so a change cannot pick its own panel.
# Every key is optional. The commented lines are examples.

{% if panel %}
# Each vendor's key must be set wherever the panel runs. `roundtable-bot doctor --live` tries them.
{{ panel }}
{% else %}
# With no `seats`, the default reviewers and a moderator sit on the first of these that is there:
# ANTHROPIC_API_KEY, the `claude` CLI, OPENAI_API_KEY, GEMINI_API_KEY, OPENROUTER_API_KEY, the
# `codex` or `gemini` CLI. `roundtable-bot doctor --live` tries each seat.
# Two are correctness and security. A third, design, breaks ties, but on one model finds little more.
panel_size: 2

# Or name your own:
# seats:
#   - name: correctness
#     model: anthropic:claude-sonnet-5-6   # or openai:, gemini:, openrouter:, claude-code:, codex:
#     focus: Logic errors, broken callers, missed cases.
#     effort: high
#     required: true                       # nothing is approved without this seat
#   - name: on-prem
#     model: ollama:qwen3-coder            # or openai:NAME with a base_url
#   - name: house-rules
#     command: [python, tools/review.py]
# moderator: {model: "anthropic:claude-haiku-5-5"}
{% endif %}

# How many reviewers must approve: all, majority, any_one or a number.
quorum: majority

# The lowest severity that can block a merge: low, medium, high or critical.
block_on: high

# Below that, a finding that most seats agree on still gets a thread, from this severity up.
# comment_on: medium

# Analysers that need no key. Add {sarif: FILE} for another tool's results.
checks: [conflicts, syntax, secrets, ruff]

# Files that nobody reads, as gitignore patterns. Lock files need no entry: they are summarised.
# ignore: ["dist/"]

# Reviewers get AGENTS.md, CLAUDE.md and REVIEW.md, and these too.
# context_files: [docs/architecture.md]

# rules:
#   - paths: ["services/pay/**"]
#     rule: Money is counted in whole cents, never as a float.
#     approvers: [lead, "@acme/payments"]   # one of them must also approve the pull request
#     block_on: medium     # stricter than the top level, for these files
#     quorum: all

# People whose approval of a pull request replaces reviewers that failed, as in an outage.
# stand_ins: [lead]

# Have findings proved by a failing test. This runs the code under review, in a sandbox on Linux.
# prove:
#   setup: make install
#   run: python -m pytest {test}

# language: Japanese

# The most that one run may spend. A run that reaches it is incomplete, and the next one goes on.
budget_usd: 5.00
# budget_tokens: 2000000   # also caps models whose price is unknown

# timeout_seconds: 1200    # for one turn

# Files that may not change without a merged plan.
# require_plan: ["migrations/"]
