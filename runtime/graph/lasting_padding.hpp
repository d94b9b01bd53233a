// Spares a step from padding again what an earlier step left out too.
#pragma once

#include <algorithm>
#include <vector>

#include "runtime/graph/spec.hpp"

namespace jitney::core {

/// It trusts only offsets and buffers on the host, which a model has no cause to write. Those are
/// the optional inputs of a decode step, most of which an engine never passes.
class LastingPadding {
 public:
  explicit LastingPadding(std::size_t inputs) : padded_(inputs) {}

  static bool applies_to(const Spec& spec) {
    const bool counts_up =
        spec.padding.rule == kernels::StagePad::kExtend && spec.padding.value != 0;
    return spec.optional && !spec.persistent && (spec.on_host || counts_up);
  }

  [[nodiscard]] bool covers(std::size_t input, const jitney_tensor& buffer) const {
    const Region region = Region::of(buffer);
    const Bytes& padded = padded_[input];
    return region.data == padded.data && region.bytes() <= padded.count && region.is_packed();
  }

  /// Call it once the step can no longer be refused.
  void note(std::size_t input, const jitney_tensor& buffer, bool is_left_out) {
    const Region region = Region::of(buffer);
    if (!is_left_out || !region.is_packed()) {
      padded_[input] = {};
    } else if (!covers(input, buffer)) {
      padded_[input] = {region.data, region.bytes()};
    }
  }

  void forget() { std::ranges::fill(padded_, Bytes{}); }

 private:
  struct Bytes {
    const std::byte* data;
    int64_t count;
  };

  std::vector<Bytes> padded_;
};

}  // namespace jitney::core
