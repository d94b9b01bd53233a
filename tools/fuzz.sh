#!/usr/bin/env bash
# Runs libFuzzer on the parsers: tools/fuzz.sh [SECONDS_EACH [NAME...]], with names from
# tests/fuzz/seeds. What it learns stays in build/fuzz for the next run, as does an input that fails.
source "$(dirname "$0")/setup.sh"

seconds=${1:-180}
names=("${@:2}")
((${#names[@]})) || mapfile -t names < <(ls tests/fuzz/seeds)
build_sanitized fuzzers build/fuzz address -DCMAKE_CXX_FLAGS=-O1

status=0
for name in "${names[@]}"; do
  step "Fuzzing $name for $seconds s"
  mkdir -p "build/fuzz/corpus/$name"
  "build/fuzz/bin/${name}_fuzzer" "build/fuzz/corpus/$name" "tests/fuzz/seeds/$name" \
    -max_total_time="$seconds" -timeout=30 -rss_limit_mb=2048 -verbosity=0 -print_final_stats=1 \
    -print_funcs=0 -artifact_prefix="build/fuzz/$name-" || status=1
done
exit "$status"
