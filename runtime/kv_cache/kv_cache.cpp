#include "runtime/kv_cache/kv_cache.hpp"

namespace jitney::core::kv {

KvCache::KvCache(std::shared_ptr<Runtime> runtime, const jitney_kv_cache_options& options,
                 const cuda::Device& device, CUstream stream)
    : backend_(std::move(runtime), options, device, stream),
      requests_(backend_, stream),
      description_(backend_),
      step_(backend_) {
  cuda::driver().StreamSynchronize(stream);
}

void KvCache::read(const jitney_kv_read_args& args, CUstream stream) {
  if (args.rows == nullptr) {
    in_turn(Turn::any_time, stream, [&](Requests& requests) { requests.read(args, stream); });
    return;
  }
  if (args.tokens != nullptr) refuse_argument("tokens", "expected none beside rows");
  kv::read(backend_, args, kernels::kPadding, 0, stream);
}

// The host may wait for the GPU inside an eager step, so no kernel may be waiting for that step's
// end.
void KvCache::begin_step(const jitney_kv_step_args& args, CUstream stream) {
  const cuda::ContextScope context(device());
  if (!cuda::is_capturing(stream))
    cuda::driver().StreamWaitEvent(stream, requests_.slots().shrunk(), 0);
  step_.begin(args, stream);
}

void KvCache::take_turn(Turn turn, CUstream stream) {
  if (turn != Turn::any_time && step_.is_open())
    fail(JITNEY_ERROR_STATE, "a step is open: end or abandon it first");
  cuda::expect_stream_on(device(), stream);
  if (cuda::is_capturing(stream))
    fail(JITNEY_ERROR_STATE, "a graph can capture only a step, and this stream is being captured");
  if (turn != Turn::despite_faults) raise_faults(device(), stream);
  cuda::driver().StreamWaitEvent(stream, last_turn_.get(), 0);
}

}  // namespace jitney::core::kv
