# A CI component with two jobs. The reviewed project includes it with no inputs, and gets the gate.
# The panel's own project, which alone holds the keys, includes it with `project` and gets the panel.
spec:
  inputs:
    project:
      description: Only in the panel's project. The full path of the project to review.
      default: ""
      regex: ^[\w./-]*$
    stage:
      default: test
    image:
      description: It needs Python 3.11 or later, and git.
      default: python:3.13
    source:
      description: The git repository of roundtable-bot, then @ and a ref, best a full commit id.
      default: https://github.com/OWNER/REPO@REF
    wait-seconds:
      description: How long the gate waits for the panel to start.
      type: number
      default: 600
---
# The verdict is the status roundtable/quorum, which the panel adds to this pipeline. This job only
# keeps the pipeline from passing before that status is there. It needs no secret.
roundtable-gate:
  stage: $[[ inputs.stage ]]
  image: $[[ inputs.image ]]
  needs: []
  inherit: {default: [tags], variables: false}
  rules:
    # Only a merge request that has passed can join a train.
    - if: $CI_MERGE_REQUEST_EVENT_TYPE == "merge_train"
      when: never
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && "$[[ inputs.project ]]" == ""
  variables:
    GIT_STRATEGY: none
  script:
    - |
      if [ "$CI_PROJECT_ID" != "$CI_MERGE_REQUEST_PROJECT_ID" ]; then
        echo "The review cannot join a fork's pipeline. A maintainer can select Run pipeline on"
        echo "the merge request, and then comment: /roundtable review"
        exit 1
      fi
      ref="refs/roundtable/joined/$CI_MERGE_REQUEST_IID/$CI_PIPELINE_ID"
      end=$(($(date +%s) + $[[ inputs.wait-seconds ]]))
      until git ls-remote --exit-code "$CI_REPOSITORY_URL" "$ref" >/dev/null; do
        if [ "$(date +%s)" -ge "$end" ]; then
          echo "The panel has not seen this pipeline. Comment on the merge request: /roundtable status"
          echo "Then retry this job. If no answer comes, a maintainer should check the webhook."
          exit 1
        fi
        sleep 5
      done
      echo "The status roundtable/quorum has joined this pipeline, and gives the verdict."

# Never check out or run a merge request's code here: this job holds the keys.
roundtable-panel:
  stage: $[[ inputs.stage ]]
  image: $[[ inputs.image ]]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" || "$[[ inputs.project ]]" == ""
      when: never
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_STRATEGY: none
    ROUNDTABLE_PROJECT: $[[ inputs.project ]]
  script:
    - |
      # Each comment of the panel's own starts a pipeline too. This only saves the installation.
      if [ -f "${TRIGGER_PAYLOAD:-}" ] &&
        grep -Eq '"note": ?"(<|\\u003c)!-- roundtable:' "$TRIGGER_PAYLOAD"; then
        exit 0
      fi
      source='$[[ inputs.source ]]' work=$(mktemp -d)
      git init --quiet "$work/source"
      git -C "$work/source" fetch --quiet --depth 1 "${source%@*}" "${source##*@}"
      git -C "$work/source" checkout --quiet FETCH_HEAD
      python3 -I -m venv "$work/venv"
      python=$work/venv/bin/python
      "$python" -I -m pip install --quiet --require-hashes --only-binary :all: --no-compile \
        --requirement "$work/source/.github/action/requirements.txt"
      # The source is used where it lies: building it would fetch tools that no hash covers.
      packages=$("$python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
      echo "$work/source" >"$packages/roundtable-bot.pth"
      "$python" -I -m roundtable_bot action
