// All of jitney's header-only C++ layer.
#pragma once

#include <jitney/core.hpp>
#include <jitney/jitney.h>
#include <jitney/kernel.hpp>
#include <jitney/runtime.hpp>
