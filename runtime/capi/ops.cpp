#include "kernels/host/ops.hpp"

#include "runtime/capi/handles.hpp"

namespace jitney::core {
namespace {

template <class Args>
jitney_status call_op(const Op& op, jitney_runtime* runtime, const Args* args,
                      jitney_stream stream) {
  return guarded(op.name, [&] { enqueue(unwrap(runtime), read_struct(args, "args"), stream); });
}

}  // namespace
}  // namespace jitney::core

using namespace jitney::core;

jitney_status jitney_store_index_k(jitney_runtime* runtime, const jitney_store_index_k_args* args,
                                   jitney_stream stream) {
  return call_op(kStoreIndexK, runtime, args, stream);
}

jitney_status jitney_gather_index_k(jitney_runtime* runtime, const jitney_gather_index_k_args* args,
                                    jitney_stream stream) {
  return call_op(kGatherIndexK, runtime, args, stream);
}

jitney_status jitney_store_mla_fp8(jitney_runtime* runtime, const jitney_store_mla_fp8_args* args,
                                   jitney_stream stream) {
  return call_op(kStoreMlaFp8, runtime, args, stream);
}

jitney_status jitney_hisparse_load(jitney_runtime* runtime, const jitney_hisparse_load_args* args,
                                   jitney_stream stream) {
  return call_op(kHisparseLoad, runtime, args, stream);
}

jitney_status jitney_hisparse_copy(jitney_runtime* runtime, const jitney_hisparse_copy_args* args,
                                   jitney_stream stream) {
  return call_op(kHisparseCopy, runtime, args, stream);
}

jitney_status jitney_hisparse_transfer(jitney_runtime* runtime,
                                       const jitney_hisparse_transfer_args* args,
                                       jitney_stream stream) {
  return call_op(kHisparseTransfer, runtime, args, stream);
}

jitney_status jitney_hisparse_reset(jitney_runtime* runtime, const jitney_hisparse_reset_args* args,
                                    jitney_stream stream) {
  return call_op(kHisparseReset, runtime, args, stream);
}
