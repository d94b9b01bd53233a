#!/usr/bin/env bash
# Runs all that needs a GPU, from built binaries: copy a build's bin/ and lib/ to the machine.
#
#   tools/gpu_check.sh [--build DIR] [--model CONFIG]... [tests] [sanitizers] [bench]
#
# With no step named, it runs all three. The demo runs once for each --model.
# The Python package has GPU tests of its own: with its wheel installed, run `pytest tests/python`.
set -uo pipefail

build=$(dirname "$0")/../build
steps=()
demos=()
while (($#)); do
  case $1 in
    --build) build=${2:?--build needs a folder} && shift ;;
    --model) demos+=("${2:?--model needs a config}") && shift ;;
    tests | sanitizers | bench) steps+=("$1") ;;
    *) echo "gpu_check.sh: expected --build, --model, tests, sanitizers or bench, got $1" >&2 && exit 2 ;;
  esac
  shift
done
((${#steps[@]})) || steps=(tests sanitizers bench)
((${#demos[@]})) || demos=("") # the demo's own model

bin=$build/bin
[[ -x $bin/jitney ]] || { echo "gpu_check.sh: no $bin/jitney; run tools/test.sh first" >&2 && exit 2; }
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export JITNEY_TEST_REQUIRE_GPU=1 JITNEY_CACHE_DIR=$scratch/cache

# check NAME COMMAND... runs in the background, and shows its output only if it fails.
check() {
  local name=$1 log
  log=$(mktemp -p "$scratch")
  shift
  (
    SECONDS=0
    if "$@" >"$log" 2>&1; then
      echo "ok      $name, $SECONDS s: $(tail -n 1 "$log")"
    else
      printf 'FAILED  %s\n%s\n' "$name" "$(tail -n 60 "$log")"
      touch "$scratch/failed"
    fi
  ) &
}

# in_shards COUNT NAME COMMAND... shares a GoogleTest program's cases among COUNT checks.
in_shards() {
  local shard
  for ((shard = 0; shard < $1; ++shard)); do
    GTEST_TOTAL_SHARDS=$1 GTEST_SHARD_INDEX=$shard check "$2, shard $shard" "${@:3}"
  done
}

demo_twice() {
  "$bin/jitney" demo "$@" || return
  JITNEY_STRICT=1 "$bin/jitney" demo --requests 2 "$@" >/dev/null # a compile is now an error
}

tests() {
  in_shards 10 "kernels_gpu tests" "$bin/kernels_gpu_test" --gtest_brief=1
  in_shards 4 "kv_cache_gpu tests" "$bin/kv_cache_gpu_test" --gtest_brief=1
  for suite in graph_gpu capi_gpu jit; do
    check "$suite tests" "$bin/${suite}_test" --gtest_brief=1
  done
  for part in ops kernel; do check "c_client $part" "$bin/c_client" "$part"; done
  for model in "${demos[@]}"; do
    check "demo ${model##*/}" demo_twice ${model:+--model "$model"}
  done
  check "demo, ten times the batch" "$bin/jitney" demo --batch 80 --requests 100
  check "demo, ten times the context" "$bin/jitney" demo --context 122880 --requests 10
}

sanitize() {
  compute-sanitizer --tool "$1" --error-exitcode 1 --report-api-errors no "${@:2}"
}

# The padding keeps a stray access from landing in the next allocation, where it would pass.
memcheck() {
  JITNEY_TEST_NO_GUARDS=1 sanitize memcheck --padding 4096 "$@"
}

sanitizers() {
  in_shards 10 "memcheck, kernels" memcheck "$bin/kernels_gpu_test" --gtest_brief=1 \
    --gtest_filter='-*Long*Lives.*'
  in_shards 4 "memcheck, KV cache" memcheck "$bin/kv_cache_gpu_test" --gtest_brief=1
  check "memcheck, executor" memcheck "$bin/graph_gpu_test" --gtest_brief=1 --gtest_filter='-*Fault*:*DoesNotGrow*'
  check "memcheck, threads" memcheck "$bin/capi_gpu_test" --gtest_brief=1 --gtest_filter='Threads.*'
  # Racecheck is slow, so it gets short runs of the kernels that use shared memory.
  check "racecheck, kernels" sanitize racecheck "$bin/kernels_gpu_test" --gtest_brief=1 \
    --gtest_filter='HisparseLoad.*:HisparseDecode.*Collide:DraftLives.WithRuns*'
  check "racecheck, KV cache" sanitize racecheck "$bin/kv_cache_gpu_test" --gtest_brief=1 \
    --gtest_filter='Steps.TheOldest*:Steps.EachWrong*'
  check "racecheck, planned copy" sanitize racecheck "$bin/kernels_gpu_test" --gtest_brief=1 \
    --gtest_filter='HisparseFamily.CopyReplays*'
  for model in "${demos[@]}"; do
    local demo=("$bin/jitney" demo ${model:+--model "$model"})
    check "memcheck, demo ${model##*/}" memcheck "${demo[@]}" --requests 3 --tokens 12
    check "racecheck, demo ${model##*/}" sanitize racecheck "${demo[@]}" --requests 1 --tokens 2
  done
}

bench() {
  "$bin/jitney" bench || touch "$scratch/failed"
}

for step in "${steps[@]}"; do
  "$step"
  wait
done
[[ ! -e $scratch/failed ]]
