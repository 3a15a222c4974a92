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
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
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

  # This job has never been run. vcpkg's DXC is a retail release, which has no LinAlg, so it compiles the plain path.
  windows:
    runs-on: windows-2022
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: echo "VCPKG_ROOT=$VCPKG_INSTALLATION_ROOT" >>"$GITHUB_ENV"
      - run: cmake --preset vcpkg
      - run: cmake --build --preset vcpkg --parallel
      - run: ctest --preset vcpkg
      - run: cd "$RUNNER_TEMP" && vcpkg install directx-dxc:x64-windows
      - run: >
          "$VCPKG_ROOT/installed/x64-windows/tools/directx-dxc/dxc.exe" -T ps_6_4 -enable-16bit-types -WX -I include
          -Fo "$RUNNER_TEMP/pixel.dxil" example/pixel-shader/many_materials.hlsl
