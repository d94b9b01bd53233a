#pragma once

#include <optional>
#include <span>
#include <vector>

#include <jitney/executor.h>

#include "runtime/graph/spec.hpp"

namespace jitney::core {

/// One view for each declaration, or none where the buffer does not exist.
using Views = std::vector<std::optional<Tensor>>;

/// Owns all that a jitney_frame points to.
class Frame {
 public:
  struct Contents {
    Views inputs;
    Views outputs;
    Sizes sizes;
    int64_t variant;
    std::vector<jitney_vote> votes;
  };

  /// `real_counts` is two int32 on the GPU: sequences, then tokens.
  Frame(Contents contents, int32_t* real_counts, int ordinal);
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  [[nodiscard]] const jitney_frame& fields() const { return fields_; }
  [[nodiscard]] Sizes sizes() const { return contents_.sizes; }

  void set_phase(int32_t phase, int32_t fallback, CUstream stream);
  void cut_results(std::span<const Spec> outputs, Sizes real);

 private:
  struct Result {
    jitney_tensor view;
    std::array<int64_t, Tensor::kMaxRank> shape;
  };

  Contents contents_;
  Tensor real_sequences_;
  Tensor real_tokens_;
  std::vector<Result> results_;
  std::vector<const jitney_tensor*> pointers_;  // to the inputs, the outputs and the results
  jitney_frame fields_{};
};

/// Checks a caller's own buffers for a bucket of `sizes`, and copies their views.
Views check_buffers(std::span<const Spec> specs, const jitney_tensor* const* buffers, Sizes sizes,
                    int ordinal, bool all_optional);

inline bool on_host(jitney_device device) {
  return device.type == JITNEY_DEVICE_CPU || device.type == JITNEY_DEVICE_CUDA_HOST;
}

}  // namespace jitney::core
