#!/usr/bin/env bash
# Prints the ABI of the library that tools/test.sh built: its functions and public types, no paths.
set -euo pipefail
cd "$(dirname "$0")/../.."
# abidw knows a header by its name alone, which the C++ ones share with private ones.
headers=$(mktemp -d)
trap 'rm -rf "$headers"' EXIT
cp include/jitney/*.h "$headers"
abidw --headers-dir "$headers" --drop-private-types --exported-interfaces-only \
  --drop-undefined-syms --no-architecture --no-elf-needed --type-id-style hash \
  --no-corpus-path --no-comp-dir-path --no-show-locs --short-locs build/lib/libjitney.so
