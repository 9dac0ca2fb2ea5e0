#!/bin/sh
# Runs one shard of the regression: ci/run_shard.sh verilator 2/4
# With NIGHTLY=true, Verilator gets 20 seeds that no other run of the workflow has had.
set -eu
cd "$(dirname "$0")/.."
usage="usage: $0 SIMULATOR I/N"
simulator=${1:?$usage} shard=${2:?$usage} seed=1 seeds=1 coverage=basic
if [ "$simulator" = verilator ]; then
  coverage=full
  if [ "${NIGHTLY:-}" = true ]; then
    seeds=20
    seed=$((1 + seeds * ${GITHUB_RUN_NUMBER:-0}))
  fi
fi
exec make regression SIM="$simulator" SHARD="$shard" SEED=$seed SEEDS=$seeds COVERAGE=$coverage
