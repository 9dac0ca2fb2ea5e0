name: Set up
description: Installs Python, the packages and the EDA tools, from a cache when it can
inputs:
  builds:
    description: Names the compiler cache, so that each job gets back its own objects
    required: true
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        cache: pip
    - uses: actions/cache@v5
      with:
        path: .tools
        key: tools-${{ runner.arch }}-${{ hashFiles('compiler/quadring/toolchain/*.lock') }}
    - uses: actions/cache@v5
      with:
        path: build/ccache
        key: ccache-${{ inputs.builds }}-${{ github.sha }}
        restore-keys: ccache-${{ inputs.builds }}-
    - run: make setup
      shell: bash
