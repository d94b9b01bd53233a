#!/usr/bin/env bash
# After tools/test.sh: checks that no release's files were edited, that the library keeps each
# release's ABI, and that the oldest NVRTC that jitney supports compiles every op.
set -euo pipefail
cd "$(dirname "$0")"
build=$PWD/../../build

for release in [0-9]*/; do
  (cd "$release" && sha256sum --check --quiet SHA256SUMS)
  abidiff --no-added-syms --no-architecture --fail-no-debug-info --suppressions growth.abignore \
    "$release/abi.xml" "$build/lib/libjitney.so"
  echo "${release%/}: its files are as released, and its ABI holds"
done

oldest=$build/nvrtc-12.4
[[ -d $oldest ]] || pip install --quiet --target "$oldest" nvidia-cuda-nvrtc-cu12==12.4.127
cache=$(mktemp -d)
trap 'rm -rf "$cache"' EXIT
export JITNEY_NVRTC=$oldest/nvidia/cuda_nvrtc/lib JITNEY_CACHE_DIR=$cache
"$build/bin/jitney" prewarm every_op.json --arch '8.0;8.9;9.0' >/dev/null
echo "NVRTC 12.4 compiles every op"
