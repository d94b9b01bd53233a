// All of jitney's header-only C++ layer.
#pragma once

#include <jitney/buffer.hpp>
#include <jitney/core.hpp>
#include <jitney/decode.hpp>
#include <jitney/executor.hpp>
#include <jitney/family.hpp>
#include <jitney/jitney.h>
#include <jitney/kernel.hpp>
#include <jitney/kv_cache.hpp>
#include <jitney/ladder.hpp>
#include <jitney/ops.hpp>
#include <jitney/runtime.hpp>
#include <jitney/tensor_map.hpp>
#include <jitney/tuning.hpp>
