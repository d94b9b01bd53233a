// The memory that an executor allocates for the inputs, or for the outputs, of its steps.
#pragma once

#include <span>
#include <vector>

#include "runtime/graph/frame.hpp"
#include "runtime/graph/shared_buffers.hpp"
#include "runtime/graph/timeline.hpp"

namespace jitney::core {

class Buffers {
 public:
  Buffers(std::span<const Spec> specs, int ordinal)
      : specs_(specs), ordinal_(ordinal), spills_(specs.size()) {}

  /// Allocates the static buffers, unless it has already. With `sharer`, it takes those from the
  /// registry whose contents need not last from one step to the next.
  void allocate(Sizes largest, Timeline* sharer);

  /// Dense views of the start of the static buffers.
  [[nodiscard]] Views views(Sizes sizes) const;

  /// A dense buffer for a step that has no bucket. If it has to move, the old memory stays until
  /// free_outgrown(), since the last step's result may be this one's input.
  Tensor spill(std::size_t position, std::span<const int64_t> shape);
  void free_outgrown(const Timeline& timeline);

  [[nodiscard]] int64_t static_bytes() const;

 private:
  std::span<const Spec> specs_;
  int ordinal_;
  std::vector<std::shared_ptr<BufferEntry>> statics_;
  std::vector<std::shared_ptr<BufferEntry>> spills_;
  std::vector<std::shared_ptr<BufferEntry>> outgrown_;
};

}  // namespace jitney::core
