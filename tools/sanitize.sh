#!/usr/bin/env bash
# Runs the C++ tests under a sanitizer. Further arguments go to ctest.
#   tools/sanitize.sh address   memory errors, leaks and undefined behaviour, and a little fuzzing
#   tools/sanitize.sh thread    data races, in the suites that use threads
source "$(dirname "$0")/setup.sh"

sanitizer=${1:?expected address or thread}
build_sanitized all "build/$sanitizer" "$sanitizer"

# Reports go to files, so that one from a child process fails the run whatever its parent expects.
reports=$PWD/build/$sanitizer/reports
rm -rf "$reports" && mkdir "$reports"
export ASAN_OPTIONS="log_path='$reports/report'"
export LSAN_OPTIONS="suppressions='$PWD/tests/false_leaks.txt'"
export UBSAN_OPTIONS="log_path='$reports/report' print_stacktrace=1"
# The tests fork while other threads run, as servers do.
export TSAN_OPTIONS="log_path='$reports/report' die_after_fork=0"
TSAN_OPTIONS+=" suppressions='$PWD/tests/false_races.txt'"
export JITNEY_TEST_NO_GUARDS=1 # guard bytes would hide a stray read

step "Testing under the $sanitizer sanitizer"
status=0
# The cycles read the statistics of an allocator that a sanitizer replaces. Filling a recording is
# slow, and takes the paths of any other.
ctest --test-dir "build/$sanitizer" --parallel "$(nproc)" --output-on-failure --no-tests=error \
  --exclude-regex 'Cycles|RecordingThatIsFull' "${@:2}" || status=$?
if grep -rlZE 'SUMMARY|ERROR|runtime error' "$reports" | xargs -0r cat | grep ''; then status=1; fi
exit "$status"
