#pragma once

#include <span>

#include <jitney/ops.h>

#include "runtime/jit/op.hpp"

namespace jitney::core {

class Runtime;

extern const Op kStoreIndexK;
extern const Op kGatherIndexK;
extern const Op kStoreMlaFp8;
extern const Op kHisparseLoad;
extern const Op kHisparseCopy;
extern const Op kHisparseTransfer;
extern const Op kHisparseReset;

// Each checks its op's arguments, and launches its kernel.
void enqueue(Runtime& runtime, const jitney_store_index_k_args& args, jitney_stream stream);
void enqueue(Runtime& runtime, const jitney_gather_index_k_args& args, jitney_stream stream);
void enqueue(Runtime& runtime, const jitney_store_mla_fp8_args& args, jitney_stream stream);
void enqueue(Runtime& runtime, const jitney_hisparse_load_args& args, jitney_stream stream);
void enqueue(Runtime& runtime, const jitney_hisparse_copy_args& args, jitney_stream stream);
void enqueue(Runtime& runtime, const jitney_hisparse_transfer_args& args, jitney_stream stream);
void enqueue(Runtime& runtime, const jitney_hisparse_reset_args& args, jitney_stream stream);

/// Every built-in op.
std::span<const Op* const> builtin_ops();

/// Every .cuh file under kernels/. The build generates the definition.
std::span<const EmbeddedFile> kernel_sources();

}  // namespace jitney::core
