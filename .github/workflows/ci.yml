name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  NIGHTLY: ${{ github.event_name == 'schedule' || github.event_name == 'workflow_dispatch' }}

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/setup
        with:
          builds: checks
      - run: make lint formal synth-check docs pytest

  regression:
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        sim: [verilator, icarus]
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/setup
        with:
          builds: ${{ matrix.sim }}-${{ matrix.shard }}
      - run: ci/run_shard.sh ${{ matrix.sim }} ${{ matrix.shard }}/4
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.sim }}-${{ matrix.shard }}
          path: build/reports/${{ matrix.sim }}
          overwrite: true
          retention-days: 3

  report:
    needs: regression
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/setup
        with:
          builds: report
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: build/shards
      - uses: actions/cache/restore@v5
        with:
          path: build/baseline
          key: baseline-${{ github.event.pull_request.base.sha || github.event.before }}
          restore-keys: baseline-
      - run: ci/merge_shards.sh build/shards build/baseline
      - name: Make this run the baseline
        if: github.event_name == 'push'
        run: |
          for sim in verilator icarus; do
            install -D "build/reports/$sim/summary.json" "build/baseline/$sim/summary.json"
          done
      - uses: actions/cache/save@v5
        if: github.event_name == 'push'
        with:
          path: build/baseline
          key: baseline-${{ github.sha }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: reports
          path: build/reports
          overwrite: true

  mutation:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/setup
        with:
          builds: mutation
      - run: make mutation
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: mutation
          path: build/reports/mutation
          overwrite: true
