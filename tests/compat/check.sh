#!/usr/bin/env bash
# After tools/test.sh: checks that no stored file was edited, that the library keeps the last
# release's ABI, and that the oldest and the newest NVRTC compile every op for their GPUs.
set -euo pipefail
cd "$(dirname "$0")"
build=$PWD/../../build
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for release in [0-9]*/; do (cd "$release" && sha256sum --check --quiet SHA256SUMS); done
echo "The stored files are as released"

# abidiff cannot read the library itself: told of the headers, it takes every type of a baseline
# without paths for private, and passes any change.
./abi.sh >"$scratch/abi.xml"
grep -q "<class-decl name='jitney_tensor' size" "$scratch/abi.xml" ||
  { echo "check.sh: the library has no debug information" >&2 && exit 1; }
abidiff --no-added-syms --suppressions growth.abignore abi.xml "$scratch/abi.xml"
echo "The last release's ABI holds"

functions() { nm --dynamic --just-symbols "$@" | grep -o '^jitney_[a-z0-9_]*' | sort; }
if comm -23 <(functions --defined-only "$build/lib/libjitney.so") <(functions "$build/bin/c_client") |
  grep ''; then
  echo "check.sh: client.c does not call these functions" >&2 && exit 1
fi

compile_every_op() {
  "$build/bin/jitney" prewarm every_op.json --arch "$1" --cache-dir "$scratch/cache" \
    2>"$scratch/log" || { cat "$scratch/log" >&2 && exit 1; }
}

oldest=$build/nvrtc-12.4
[[ -d $oldest ]] ||
  "$build/venv/bin/pip" install --quiet --target "$oldest" nvidia-cuda-nvrtc-cu12==12.4.127
JITNEY_NVRTC=$oldest/nvidia/cuda_nvrtc/lib compile_every_op '8.0;8.9;9.0'
newest=$(echo "$build"/venv/lib/*/site-packages/nvidia/cu13/lib)
JITNEY_NVRTC=$newest compile_every_op '8.0;8.6;8.9;9.0;10.0;12.0'
echo "NVRTC 12.4 and 13.0 compile every op"
