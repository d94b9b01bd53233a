#!/usr/bin/env bash
# Installs what is missing, builds jitney and runs its demo. Arguments go to `jitney demo`.
caller=$PWD
source "$(dirname "$0")/setup.sh"

install_packages "${build_packages[@]}"
configure -DJITNEY_BUILD_TESTS=OFF -DJITNEY_BUILD_PYTHON=OFF
step "Building"
cmake --build build

step "Running build/bin/jitney demo $*"
jitney=$PWD/build/bin/jitney
cd "$caller" # paths among the arguments are the caller's
exec "$jitney" demo "$@"
