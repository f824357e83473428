#!/usr/bin/env bash
# For the input `sandbox`: gives the runner the bubblewrap that proofs need.
# A failure only warns. The review then goes on, runs nothing, and says why.
set -uo pipefail

warn() {
  echo "::warning title=roundtable-bot has no sandbox::$* See docs/proofs.md."
  exit 0
}

case ${ROUNDTABLE_SANDBOX:-false} in
  false | False | FALSE) exit 0 ;;
  true | True | TRUE) ;;
  *) warn "The input sandbox must be true or false." ;;
esac
[ "${RUNNER_OS:-}" = Linux ] || warn "Proofs need a Linux runner."

install() { sudo -n apt-get install -y -qq --no-install-recommends bubblewrap >/dev/null; }
command -v bwrap >/dev/null || install || { sudo -n apt-get update -qq && install; } ||
  warn "apt-get could not install bubblewrap."

# Ubuntu keeps user namespaces from ordinary users. The setting is for the whole machine, so it is
# changed only on one that is thrown away after the job.
setting=kernel.apparmor_restrict_unprivileged_userns
if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && [ "$(sysctl -n $setting 2>/dev/null)" = 1 ]; then
  sudo -n sysctl -q "$setting=0" || warn "User namespaces could not be allowed."
fi
