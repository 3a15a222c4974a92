# This workflow has never been run. Its Linux job does what has been run by hand; nothing of its Windows job has.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    # The oldest system that the release is to run on.
    container: debian:12
    timeout-minutes: 45
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates curl git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: for version in 3.10 3.12; do micromamba create -y -q -p /opt/$version -c conda-forge python=$version; done
      # With a DXC, the build embeds the kernels of the vulkan device.
      - run: >
          mkdir /opt/dxc && curl -fsSL https://api.github.com/repos/microsoft/DirectXShaderCompiler/releases/latest
          | grep -o 'https://[^"]*linux[^"]*\.tar\.gz' | xargs curl -fsSL | tar xz -C /opt/dxc
          && echo "DXC=$(find /opt/dxc -path '*/bin/dxc')" >>"$GITHUB_ENV"
      - run: scripts/release /opt/3.10/bin/python python3 /opt/3.12/bin/python
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: dist

  windows:
    runs-on: windows-2022
    timeout-minutes: 120
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: echo "VCPKG_ROOT=$VCPKG_INSTALLATION_ROOT" >>"$GITHUB_ENV"
      - run: >
          cd "$RUNNER_TEMP" && vcpkg install directx-dxc:x64-windows
          && echo "DXC=$VCPKG_ROOT/installed/x64-windows/tools/directx-dxc/dxc.exe" >>"$GITHUB_ENV"
      - run: python -m pip install --requirement release/requirements.txt
      - run: python release/release.py python
      - uses: actions/upload-artifact@v4
        with:
          name: windows
          path: dist

  # A draft, for a person to try and then publish.
  draft:
    if: github.ref_type == 'tag'
    needs: [linux, windows]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" ./*
        env:
          GH_TOKEN: ${{ github.token }}
