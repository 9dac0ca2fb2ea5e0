#!/bin/sh
# Merges the shards' reports below a folder, and writes the job summary even if they failed.
set -eu
cd "$(dirname "$0")/.."
status=0
make merge REPORTS="${1:?usage: $0 FOLDER}" || status=$?
for summary in "${QUADRING_BUILD:-build}"/reports/*/summary.md; do
  if [ -f "$summary" ]; then cat "$summary" >>"${GITHUB_STEP_SUMMARY:-/dev/stdout}"; fi
done
exit $status
