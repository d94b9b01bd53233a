# shellcheck shell=bash
# What the scripts here and .ci/run share. Sourcing it moves to the top of the repository.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_packages=(g++ ccache cmake ninja-build python3-pip ca-certificates
  libfmt-dev libxxhash-dev nlohmann-json3-dev libcli11-dev)
clang=${CLANG_VERSION:-19}
sanitizer_packages=("${build_packages[@]}" libgtest-dev libgmock-dev
  "clang-$clang" "libclang-rt-$clang-dev" "lld-$clang" "llvm-$clang")

step() { printf '\n== %s\n' "$*" >&2; }

# Installs those of the named Debian packages that are missing. Where it cannot, it goes on:
# CMake downloads what it can, and names what it still lacks.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. The build uses your system's equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  step "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq || true # one stale source should not stop the others
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null ||
    echo "Could not install them. As root, run: apt-get install ${missing[*]}" >&2
}

# Makes build/venv the Python environment, with the named groups of pyproject.toml installed.
use_python_groups() {
  step "Installing the Python packages for: $*"
  [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
  export PATH=$PWD/build/venv/bin:$PATH
  pip install --quiet 'pip>=25.1' # the first with --group
  pip install --quiet --no-compile "${@/#/--group=}"
}

# Configures build/ with the given CMake options.
configure() {
  step "Configuring"
  if command -v ninja >/dev/null; then export CMAKE_GENERATOR=Ninja; fi
  if command -v ccache >/dev/null; then export CMAKE_CXX_COMPILER_LAUNCHER=ccache; fi
  # Python changes both the compiler and the locale for the wheel's build, which would then miss.
  export CXX=${CXX:-c++} CCACHE_SLOPPINESS=locale,pch_defines,time_macros
  # So would debug information and precompiled headers, in another folder beside this one.
  export CCACHE_NOHASHDIR=1 CCACHE_BASEDIR=$PWD
  export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
  cmake -S . -B build "$@"
}

# Builds a target in a folder, under a sanitizer. Further arguments are CMake options.
build_sanitized() {
  local target=$1 folder=$2 sanitizer=$3
  install_packages "${sanitizer_packages[@]}"
  step "Building $folder"
  # ccache would only cost time here: no other build has these options.
  cmake -S . -B "$folder" -G Ninja -DJITNEY_SANITIZER="$sanitizer" -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_C_COMPILER="clang-$clang" -DCMAKE_CXX_COMPILER="clang++-$clang" \
    -DCMAKE_CXX_COMPILER_LAUNCHER= "${@:4}"
  cmake --build "$folder" --target "$target" --parallel "$(nproc)"
}
