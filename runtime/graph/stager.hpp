#pragma once

#include <span>
#include <vector>

#include "runtime/graph/detours.hpp"
#include "runtime/graph/frame.hpp"
#include "runtime/graph/host_ring.hpp"
#include "runtime/graph/lasting_padding.hpp"

namespace jitney::core {

/// A step's inputs, one for each declaration. With no tokens, there may be none at all.
struct Inputs {
  [[nodiscard]] const jitney_tensor* at(std::size_t position) const {
    return position < tensors.size() ? tensors[position] : nullptr;
  }

  std::span<const jitney_tensor* const> tensors;
  Sizes real;
};

/// Turns a step's inputs into the launch of the staging kernel that puts them in a frame.
class Stager {
 public:
  Stager(std::span<const Spec> specs, const cuda::Function& kernel);

  /// Where the kernel writes the real numbers of sequences and tokens.
  [[nodiscard]] int32_t* real_counts() const { return reinterpret_cast<int32_t*>(counts_.get()); }

  /// Refuses inputs that do not fit `frame`. Returns the room that they need in the ring.
  std::size_t check(const Inputs& inputs, const jitney_frame& frame) const;

  /// Checks all inputs, and only then takes what it needs of the host's. Inputs that one launch has
  /// no room for are enqueued here; the caller enqueues the result, which is valid until the next.
  StageLaunch& prepare(const Inputs& inputs, const jitney_frame& frame, CUstream stream);

  /// For when the buffers change hands.
  void forget_padding() { lasting_.forget(); }

 private:
  void plan(const Spec& spec, const Region& from, const jitney_tensor& buffer, int64_t real_tokens,
            int64_t padded_tokens);

  std::span<const Spec> specs_;
  const cuda::Function& kernel_;
  kernels::FaultReport faults_;
  cuda::DeviceMemory counts_;
  HostRing ring_;
  Detours detours_;
  LastingPadding lasting_;
  // Reused, so that a step allocates nothing.
  std::vector<kernels::StageCopy> gpu_copies_;
  std::vector<kernels::StageCopy> host_copies_;
  StageLaunch launch_;
};

}  // namespace jitney::core
