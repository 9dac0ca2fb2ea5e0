#!/bin/sh
# Merges the shards' reports below a folder, and writes the job summary even if they failed.
# A second folder holds the reports to compare with. It is missing until main has passed once.
set -eu
cd "$(dirname "$0")/.."
status=0
baseline=
if [ -d "${2:-}" ]; then baseline=$2; fi
make merge REPORTS="${1:?usage: $0 FOLDER [BASELINE]}" BASELINE="$baseline" || status=$?
for summary in "${QUADRING_BUILD:-build}"/reports/*/summary.md; do
  if [ -f "$summary" ]; then cat "$summary" >>"${GITHUB_STEP_SUMMARY:-/dev/stdout}"; fi
done
exit $status
