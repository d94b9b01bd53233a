/* All of jitney's C ABI. */
#ifndef JITNEY_JITNEY_H
#define JITNEY_JITNEY_H

#include <jitney/core.h>
#include <jitney/kernel.h>
#include <jitney/ops.h>
#include <jitney/runtime.h>

#endif /* JITNEY_JITNEY_H */
