#!/usr/bin/env bash
# Installs what is missing, builds jitney and runs its tests. Those that need a GPU, or PyTorch in
# build/venv, are skipped without it. Arguments go to pytest.
source "$(dirname "$0")/setup.sh"

install_packages "${build_packages[@]}" git pkg-config python3-dev python3-venv \
  libgtest-dev libgmock-dev
use_python_groups test
configure -DJITNEY_BUILD_TESTS=ON -DJITNEY_BUILD_PYTHON=ON \
  -DPython_EXECUTABLE="$PWD/build/venv/bin/python"
step "Building"
cmake --build build

step "Testing the library and the tool"
(cd build && ctest --parallel "$(nproc)" --output-on-failure --no-tests=error)

step "Building and installing the wheel" # from the objects that ccache has just seen
mkdir -p build-wheel
if [[ -d build/nvidia ]]; then ln -sfn ../build/nvidia build-wheel/nvidia; fi # no toolkit here
rm -rf build/dist
export SKBUILD_BUILD_DIR=build-wheel # also for the test that runs `pip install .`
pip wheel --quiet --no-build-isolation --no-deps --wheel-dir build/dist .
pip install --quiet --no-deps --force-reinstall build/dist/jitney-*.whl

step "Testing the Python package, the installs and the examples"
pytest --numprocesses 2 --dist loadfile "$@"

step "Testing the ops' Python functions and the executor on the emulator"
LD_LIBRARY_PATH=build/tests/python pytest --emulated \
  tests/python/{ops/test_{ops,drafts,stores},compiler/test_{kernels,tuning},kv_cache/test_{sparse_cache,ranks}}.py \
  tests/python/graphs/test_{executor,executor_property,model_state,presets}.py \
  tests/python/test_manual.py
