/* Generated from kernels/<op>/description.py by `python3 -m tools.opgen`. */
/* clang-format off */
// The built-in ops, for C++. ops.h has the details. These fill in `struct_size`, so a call names
// only the fields that it needs: `store_index_k(runtime, {.key = key, ...}, stream)`.
#pragma once

#include <jitney/ops.h>
#include <jitney/runtime.hpp>

JITNEY_BEGIN_NAMESPACE

inline void store_index_k(
    const Runtime& runtime, const jitney_store_index_k_args& args, jitney_stream stream) {
  const auto sized = detail::with_size(args);
  check(jitney_store_index_k(runtime.get(), &sized, stream));
}

inline void gather_index_k(
    const Runtime& runtime, const jitney_gather_index_k_args& args, jitney_stream stream) {
  const auto sized = detail::with_size(args);
  check(jitney_gather_index_k(runtime.get(), &sized, stream));
}

inline void store_mla_fp8(
    const Runtime& runtime, const jitney_store_mla_fp8_args& args, jitney_stream stream) {
  const auto sized = detail::with_size(args);
  check(jitney_store_mla_fp8(runtime.get(), &sized, stream));
}

inline void hisparse_load(
    const Runtime& runtime, const jitney_hisparse_load_args& args, jitney_stream stream) {
  const auto sized = detail::with_size(args);
  check(jitney_hisparse_load(runtime.get(), &sized, stream));
}

inline void hisparse_copy(
    const Runtime& runtime, const jitney_hisparse_copy_args& args, jitney_stream stream) {
  const auto sized = detail::with_size(args);
  check(jitney_hisparse_copy(runtime.get(), &sized, stream));
}

inline void hisparse_transfer(
    const Runtime& runtime, const jitney_hisparse_transfer_args& args, jitney_stream stream) {
  const auto sized = detail::with_size(args);
  check(jitney_hisparse_transfer(runtime.get(), &sized, stream));
}

inline void hisparse_reset(
    const Runtime& runtime, const jitney_hisparse_reset_args& args, jitney_stream stream) {
  const auto sized = detail::with_size(args);
  check(jitney_hisparse_reset(runtime.get(), &sized, stream));
}

inline void hisparse_backup(
    const Runtime& runtime, const jitney_hisparse_backup_args& args, jitney_stream stream) {
  const auto sized = detail::with_size(args);
  check(jitney_hisparse_backup(runtime.get(), &sized, stream));
}

inline void hisparse_load_paged(
    const Runtime& runtime, const jitney_hisparse_load_paged_args& args, jitney_stream stream) {
  const auto sized = detail::with_size(args);
  check(jitney_hisparse_load_paged(runtime.get(), &sized, stream));
}

inline void hisparse_invalidate(
    const Runtime& runtime, const jitney_hisparse_invalidate_args& args, jitney_stream stream) {
  const auto sized = detail::with_size(args);
  check(jitney_hisparse_invalidate(runtime.get(), &sized, stream));
}

inline void hisparse_load_drafts(
    const Runtime& runtime, const jitney_hisparse_load_drafts_args& args, jitney_stream stream) {
  const auto sized = detail::with_size(args);
  check(jitney_hisparse_load_drafts(runtime.get(), &sized, stream));
}

inline void store_mla_bf16(
    const Runtime& runtime, const jitney_store_mla_bf16_args& args, jitney_stream stream) {
  const auto sized = detail::with_size(args);
  check(jitney_store_mla_bf16(runtime.get(), &sized, stream));
}

inline void norm_rope_store_index_k(
    const Runtime& runtime, const jitney_norm_rope_store_index_k_args& args, jitney_stream stream) {
  const auto sized = detail::with_size(args);
  check(jitney_norm_rope_store_index_k(runtime.get(), &sized, stream));
}

inline void norm_rope_store_mla(
    const Runtime& runtime, const jitney_norm_rope_store_mla_args& args, jitney_stream stream) {
  const auto sized = detail::with_size(args);
  check(jitney_norm_rope_store_mla(runtime.get(), &sized, stream));
}

JITNEY_END_NAMESPACE
