# shellcheck shell=bash disable=SC2154
# What `scripts/test --all` adds. It installs into build/, exports what the tests read, and adds to cmake_options.

# Makes the folder $1 an environment of the conda-forge packages that follow, unless it is one already.
install_from_conda_forge() {
  local folder=$1
  shift
  [ "$(cat "$folder/.packages" 2>/dev/null)" != "$*" ] || return 0
  say "installing $* into $folder"
  rm -rf "$folder"
  micromamba create --yes --quiet --no-pyc --prefix "$folder" --override-channels --channel conda-forge "$@" </dev/null >&2
  echo "$*" >"$folder/.packages"
}

# PyTorch, and what builds and tests the Python package. PyPI's PyTorch for Linux brings gigabytes of CUDA libraries,
# so conda-forge's CPU build comes first. MINIDXNN_TORCH_PYTHON may name a Python to use instead, such as one with CUDA.
if [ -n "${MINIDXNN_TORCH_PYTHON:-}" ]; then
  "$MINIDXNN_TORCH_PYTHON" -c 'import nanobind, numpy, pytest, scikit_build_core, torch' || {
    say "$MINIDXNN_TORCH_PYTHON needs the packages in tests/python/requirements.txt"
    exit 1
  }
else
  export MINIDXNN_TORCH_PYTHON=$build/pytorch/bin/python
  if command -v micromamba >/dev/null; then
    install_from_conda_forge "$build/pytorch" python=3.12 'pytorch=*=cpu_generic*' numpy pip pytest \
      'nanobind>=2.12,<4' 'ray-core>=2.30' 'scikit-build-core>=1.1'
  else
    install_packages python3-dev python3-venv
    [ -x "$build/pytorch/bin/pip" ] || python3 -m venv "$build/pytorch"
    say "installing tests/python/requirements.txt into $build/pytorch"
    "$MINIDXNN_TORCH_PYTHON" -m pip install --quiet --no-compile --requirement "$root/tests/python/requirements.txt" >&2
  fi
fi
cmake_options+=(-DMINIDXNN_BUILD_PYTHON=ON "-DPython_EXECUTABLE=$(command -v "$MINIDXNN_TORCH_PYTHON")")

# wgpu and Slang, which run the exported WGSL and plain HLSL.
install_packages python3-venv
[ -x "$build/languages/bin/pip" ] || python3 -m venv "$build/languages"
"$build/languages/bin/pip" install --quiet --no-compile --disable-pip-version-check \
  --requirement "$root/tests/languages/requirements.txt" >&2
cmake_options+=("-DMINIDXNN_LANGUAGES_PYTHON=$build/languages/bin/python")

# lavapipe is a Vulkan driver that runs on the CPU. Debian's, and its spirv-val, predate cooperative matrices.
vulkan=$build/vulkan
if [ "$(uname)" = Linux ] && command -v micromamba >/dev/null; then
  install_from_conda_forge "$vulkan" 'mesa-lavapipe>=26' libvulkan-headers libvulkan-loader 'spirv-tools>=2025'
  # Only these: the driver needs the newer C++ library, and the folder's other libraries would hide the system's.
  mkdir -p "$vulkan/runtime"
  ln -sf "$vulkan"/lib/{libvulkan.so.1,libstdc++.so.6,libgcc_s.so.1} "$vulkan/runtime"
  export VULKAN_SDK=$vulkan LD_LIBRARY_PATH=$vulkan/runtime${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  mkdir -p "$vulkan/tools"
  ln -sf "$vulkan"/bin/spirv-{as,val} "$vulkan/tools"
  export PATH=$vulkan/tools:$PATH VK_ADD_DRIVER_FILES=$vulkan/share/vulkan/icd.d
else
  say "lavapipe takes Linux and micromamba, so the vulkan device is skipped unless the system has what it needs"
fi

# The tests of tests/web run the viewer and the JavaScript decoder in a browser.
command -v chromium >/dev/null || command -v google-chrome >/dev/null || install_packages chromium

# The engines that the samples of example/threejs and example/godot run in.
install_packages godot3-runner libjs-three xauth xvfb
