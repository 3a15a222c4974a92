name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    # clang-tidy 14 cannot read the standard library of later releases.
    container: debian:12
    timeout-minutes: 45
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates curl git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # Without a DXC, no shader would be compiled, or run on lavapipe.
      - run: >
          mkdir /opt/dxc && curl -fsSL https://api.github.com/repos/microsoft/DirectXShaderCompiler/releases/latest
          | grep -o 'https://[^"]*linux[^"]*\.tar\.gz' | xargs curl -fsSL | tar xz -C /opt/dxc
          && echo "DXC=$(find /opt/dxc -path '*/bin/dxc')" >>"$GITHUB_ENV"
      - run: .ci/run
      - run: cpack --config build/CPackConfig.cmake -B build/packages
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build/packages/minidxnn*

  # .ci/run makes its wheel around binaries that it has already built. This job builds one as a user does.
  pip:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: . scripts/common.sh && install_packages "${build_packages[@]}"
      - run: python -m pip install . pytest
      - run: python -m pytest -rs tests/python

  # This job has not been run. Its compilers are two of DXC's releases: a preview with LinAlg, and a retail one.
  windows:
    runs-on: windows-2022
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: echo "VCPKG_ROOT=$VCPKG_INSTALLATION_ROOT" >>"$GITHUB_ENV"
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install numpy pillow pytest
      - name: Download DXC
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          for tag in v1.10.2605.37 v1.9.2607; do
            gh release download "$tag" --repo microsoft/DirectXShaderCompiler --pattern 'dxc_*.zip' --dir "$RUNNER_TEMP/$tag"
            7z x "$RUNNER_TEMP/$tag"/dxc_*.zip "-o$RUNNER_TEMP/$tag"
          done
          preview=$RUNNER_TEMP/v1.10.2605.37/bin/x64/dxc.exe
          echo "DXC=$preview" >>"$GITHUB_ENV"
          echo "MINIDXNN_TEST_COMPILERS=$preview;$RUNNER_TEMP/v1.9.2607/bin/x64/dxc.exe" >>"$GITHUB_ENV"
      - run: cmake --preset vcpkg
      - run: cmake --build --preset vcpkg --parallel
      - run: ctest --preset vcpkg
