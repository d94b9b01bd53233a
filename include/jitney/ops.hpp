// The built-in ops, for C++. ops.h has the details. These fill in `struct_size`, so a call names
// only the fields that it needs: `store_index_k(runtime, {.key = key, ...}, stream)`.
#pragma once

#include <jitney/ops.h>
#include <jitney/runtime.hpp>

JITNEY_BEGIN_NAMESPACE

namespace detail {

template <class Args>
void call_op(jitney_status (*op)(jitney_runtime*, const Args*, jitney_stream),
             const Runtime& runtime, const Args& args, jitney_stream stream) {
  const Args sized = with_size(args);
  check(op(runtime.get(), &sized, stream));
}

}  // namespace detail

inline void store_index_k(const Runtime& runtime, const jitney_store_index_k_args& args,
                          jitney_stream stream) {
  detail::call_op(jitney_store_index_k, runtime, args, stream);
}

inline void gather_index_k(const Runtime& runtime, const jitney_gather_index_k_args& args,
                           jitney_stream stream) {
  detail::call_op(jitney_gather_index_k, runtime, args, stream);
}

inline void store_mla_fp8(const Runtime& runtime, const jitney_store_mla_fp8_args& args,
                          jitney_stream stream) {
  detail::call_op(jitney_store_mla_fp8, runtime, args, stream);
}

inline void hisparse_load(const Runtime& runtime, const jitney_hisparse_load_args& args,
                          jitney_stream stream) {
  detail::call_op(jitney_hisparse_load, runtime, args, stream);
}

inline void hisparse_copy(const Runtime& runtime, const jitney_hisparse_copy_args& args,
                          jitney_stream stream) {
  detail::call_op(jitney_hisparse_copy, runtime, args, stream);
}

inline void hisparse_transfer(const Runtime& runtime, const jitney_hisparse_transfer_args& args,
                              jitney_stream stream) {
  detail::call_op(jitney_hisparse_transfer, runtime, args, stream);
}

inline void hisparse_reset(const Runtime& runtime, const jitney_hisparse_reset_args& args,
                           jitney_stream stream) {
  detail::call_op(jitney_hisparse_reset, runtime, args, stream);
}

JITNEY_END_NAMESPACE
