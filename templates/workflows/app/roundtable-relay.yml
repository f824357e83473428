# Only the default branch may use the App's key, and these events run on other branches. This
# workflow does nothing: its end starts the Roundtable workflow, which runs from the default branch.
name: Roundtable relay

on:
  pull_request:
    types: [opened, reopened, synchronize, ready_for_review, edited, closed]
  pull_request_review:
    types: [submitted, dismissed]
  pull_request_review_comment:
    types: [created]
  merge_group:

permissions: {}

jobs:
  relay:
    name: relay
    if: >-
      github.event_name == 'pull_request'
      || github.event_name == 'merge_group'
      || ((github.event.sender.type != 'Bot' || github.event.action == 'dismissed')
      && ((github.event_name == 'pull_request_review' && github.event.review.state != 'commented')
      || github.event.comment.in_reply_to_id || contains(github.event.comment.body, '/roundtable')))
    # On the job, so that an event which `if` turns away cancels nothing.
    concurrency:
      group: roundtable-relay-${{ github.event.pull_request.number || github.ref }}-${{ github.event_name }}
      cancel-in-progress: true
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - run: echo "The Roundtable workflow takes it from here."
