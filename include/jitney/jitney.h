/* All of jitney's C ABI. */
#ifndef JITNEY_JITNEY_H
#define JITNEY_JITNEY_H

#include <jitney/buffer.h>
#include <jitney/core.h>
#include <jitney/executor.h>
#include <jitney/family.h>
#include <jitney/kernel.h>
#include <jitney/kv_cache.h>
#include <jitney/ladder.h>
#include <jitney/ops.h>
#include <jitney/runtime.h>
#include <jitney/tensor_map.h>
#include <jitney/tuning.h>

#endif /* JITNEY_JITNEY_H */
