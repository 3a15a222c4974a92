# shellcheck shell=bash
# What scripts/run, scripts/test and .ci/run share. Nothing here writes to standard output or changes folder.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build

# Debian's and Ubuntu's names. vcpkg.json names the same libraries.
build_packages=(g++ cmake ninja-build libcli11-dev libfmt-dev libhwy-dev libjpeg-dev liblcms2-dev libopenexr-dev
  libpng-dev libstb-dev libtiff-dev libutfcpp-dev libvulkan-dev libwebp-dev libxxhash-dev nlohmann-json3-dev zlib1g-dev)
test_packages=(directx-headers-dev libgmock-dev libgtest-dev patchelf python3-numpy python3-pil python3-pytest)
test_packages+=(libegl-mesa0 libegl1 libgl1-mesa-dri libgles2) # They run the exported GLSL.
wasm_packages=(clang lld wasi-libc libc++-dev-wasm32 libclang-rt-dev-wasm32) # Optional: see docs/install.md.

say() { echo "minidxnn: $*" >&2; }

# Installs those of the packages that are missing. Where it cannot, it names them and lets the build try.
install_packages() {
  if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    [ -x "$build/bin/minidxnn" ] || say "this is not Debian or Ubuntu; the build needs your system's equivalents of: $*"
    return
  fi

  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) == *[ih]i* ]] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0

  if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
      say "packages are missing, and there is no sudo; as root, run: apt-get install ${missing[*]}"
      return
    fi
    as_root=(sudo)
  fi
  say "installing ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  "${apt[@]}" update </dev/null >&2 || true # One unreachable source need not stop the rest.
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" </dev/null >&2 ||
    say "that failed; as root, run: apt-get install ${missing[*]}"
}

# One job for each core, but no more than one for each 2 GB of memory.
job_count() {
  local cores memory
  cores=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
  memory=$(awk '/^MemTotal/ { print int($2 / 2000000) }' /proc/meminfo 2>/dev/null) || memory=$cores
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((memory < 1 ? 1 : memory < cores ? memory : cores))}"
}

is_configured() { [ -f "$build/build.ninja" ] || [ -f "$build/Makefile" ]; }

# Configures build/ with the given options. A folder that exists keeps its generator and its other options.
configure() {
  if [ ! -f "$build/CMakeCache.txt" ] && command -v ninja >/dev/null; then set -- -G Ninja "$@"; fi
  cmake -S "$root" -B "$build" --log-level=WARNING "$@" </dev/null >&2
}

compile() { cmake --build "$build" --parallel "$(job_count)" "$@" </dev/null >&2; }
