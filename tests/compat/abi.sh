#!/usr/bin/env bash
# Prints the ABI of the library that tools/test.sh built: its functions and public types, no paths.
set -euo pipefail
cd "$(dirname "$0")/../.."
abidw --headers-dir include/jitney --drop-private-types --exported-interfaces-only \
  --drop-undefined-syms --no-architecture --no-elf-needed --type-id-style hash \
  --no-corpus-path --no-comp-dir-path --no-show-locs --short-locs build/lib/libjitney.so
