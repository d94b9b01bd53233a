// The host's side of bad data on a GPU: where kernels record it, and how a later call raises it.
//
// The records belong to the process, since a graph may outlive the runtime that it was made with.
#pragma once

#include "kernels/device/faults.cuh"
#include "runtime/cuda/device.hpp"
#include "runtime/jit/op.hpp"

namespace jitney::core {

/// What a launch of `op` records its faults in. Needs a ContextScope of `device`.
kernels::FaultReport fault_report_of(const Op& op, const cuda::Device& device);

/// While this thread does, its launches get an empty report.
bool ignores_faults() noexcept;

/// Throws what the GPU's kernels have recorded, once. It waits for nothing, and keeps the faults
/// for later while `stream` is being captured, or this thread ignores them.
void raise_faults(const cuda::Device& device, CUstream stream);

/// Likewise for every GPU. Needs no driver.
void raise_faults(CUstream stream);

/// Sets whether this thread's calls neither record faults nor raise any. Returns what it was.
bool ignore_faults(bool ignore) noexcept;

}  // namespace jitney::core
