// The executor with the paged-attention decode preset, under the names that engines use.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include <jitney/executor.hpp>

JITNEY_BEGIN_NAMESPACE

namespace detail {

/// 0 for anything but a vector of int32 on the host, which the step goes on to refuse.
inline int64_t longest_of(const jitney_tensor* lengths) {
  if (lengths == nullptr || lengths->data == nullptr || lengths->ndim != 1 ||
      lengths->shape == nullptr || lengths->dtype.code != JITNEY_DTYPE_INT ||
      lengths->dtype.bits != 32 ||
      (lengths->device.type != JITNEY_DEVICE_CPU &&
       lengths->device.type != JITNEY_DEVICE_CUDA_HOST)) {
    return 0;
  }
  const auto* values = reinterpret_cast<const int32_t*>(static_cast<const char*>(lengths->data) +
                                                        lengths->byte_offset);
  const int64_t stride = lengths->strides != nullptr ? lengths->strides[0] : 1;
  int32_t longest = 0;
  for (int64_t i = 0; i < lengths->shape[0]; ++i) longest = std::max(longest, values[i * stride]);
  return longest;
}

}  // namespace detail

/// The inputs of one decode step. executor.h gives their shapes.
struct DecodeInputs {
  /// The padded inputs that a step function is to read.
  static DecodeInputs of(const Frame& frame) {
    const jitney_tensor* const* in = frame.inputs;
    return {in[0], in[1], in[2], in[3], in[4], in[5], in[6], in[7], in[8], in[9]};
  }

  [[nodiscard]] std::array<const jitney_tensor*, JITNEY_DECODE_INPUT_COUNT> list() const {
    return {input_ids,       positions,        slot_mapping,
            paged_kv_indptr, paged_kv_indices, paged_kv_last_page_len,
            qo_indptr,       q_cu_seq_lens,    kv_cu_seq_lens,
            kv_seq_lens_host};
  }

  const jitney_tensor* input_ids = nullptr;
  const jitney_tensor* positions = nullptr;
  const jitney_tensor* slot_mapping = nullptr;
  const jitney_tensor* paged_kv_indptr = nullptr;
  const jitney_tensor* paged_kv_indices = nullptr;
  const jitney_tensor* paged_kv_last_page_len = nullptr;
  const jitney_tensor* qo_indptr = nullptr;
  const jitney_tensor* q_cu_seq_lens = nullptr;
  const jitney_tensor* kv_cu_seq_lens = nullptr;
  const jitney_tensor* kv_seq_lens_host = nullptr;
};

/// A step with no input_ids is idle. With several ranks, give `kv_seq_lens_host` or
/// `longest_context`, or a rank whose context is too long may fail while the others replay.
struct DecodeStep {
  /// For Executor's vote(), choose(), stage() and step().
  [[nodiscard]] Batch batch() const {
    const jitney_tensor* ids = inputs.input_ids;
    return {
        .tokens = ids != nullptr && ids->ndim > 0 && ids->shape != nullptr ? ids->shape[0] : 0,
        .variant = variant,
        .eager = is_prefill || is_chunked_prefill,
        .longest_context = std::max(longest_context, detail::longest_of(inputs.kv_seq_lens_host)),
        .votes = votes};
  }

  DecodeInputs inputs;
  bool is_prefill = false;
  bool is_chunked_prefill = false;
  int64_t longest_context = 0;  // needed only without kv_seq_lens_host
  int64_t variant = 0;
  std::span<const Vote> votes;  // borrowed
};

class DecodeRunner : public Executor {
 public:
  /// `options.decode` is optional here, and `options.inputs` empty.
  DecodeRunner(const Runtime& runtime, ExecutorOptions options)
      : Executor(runtime, with_preset(std::move(options))) {}

  [[nodiscard]] bool can_execute(const DecodeStep& decode) const {
    return choose(decode.batch()).fallback == JITNEY_FALLBACK_NONE;
  }

  const Frame& execute(const DecodeStep& decode, jitney_stream stream) {
    return step(decode.batch(), decode.inputs.list(), stream);
  }

 private:
  static ExecutorOptions with_preset(ExecutorOptions options) {
    if (!options.decode) options.decode.emplace();
    return options;
  }
};

JITNEY_END_NAMESPACE
