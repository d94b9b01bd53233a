#include "runtime/graph/buffers.hpp"

#include <algorithm>
#include <utility>

#include "runtime/cuda/relaxed_scope.hpp"

namespace jitney::core {

void Buffers::allocate(Sizes largest, Timeline* sharer) {
  if (statics_.size() == specs_.size()) return;
  std::vector<std::shared_ptr<BufferEntry>> entries;
  for (const Spec& spec : specs_) {
    const Tensor layout(nullptr, spec.place(ordinal_), spec.dtype, spec.shape_for(largest));
    // The host writes its buffers during the call, where no stream can order it.
    if (sharer == nullptr || spec.optional || spec.on_host) {
      entries.push_back(allocate_buffer(layout).entry);
    } else {
      entries.push_back(acquire_buffer({.name = spec.name.c_str(), .tensor = layout}).entry);
      sharer->share(entries.back());
    }
  }
  statics_ = std::move(entries);
}

Views Buffers::views(Sizes sizes) const {
  Views views;
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    const Spec& spec = specs_[i];
    views.emplace_back(
        Tensor(statics_[i]->data, spec.place(ordinal_), spec.dtype, spec.shape_for(sizes)));
  }
  return views;
}

Tensor Buffers::spill(std::size_t position, std::span<const int64_t> shape) {
  const Spec& spec = specs_[position];
  const int64_t count = element_count(spec.name, shape);
  std::shared_ptr<BufferEntry>& entry = spills_[position];
  if (!entry || entry->extent < count) {
    const int64_t room = entry ? std::max(count, entry->extent + entry->extent / 2) : count;
    if (entry) outgrown_.push_back(entry);
    entry = allocate_buffer(Tensor(nullptr, spec.place(ordinal_), spec.dtype, {room})).entry;
  }
  return {entry->data, spec.place(ordinal_), spec.dtype, shape};
}

void Buffers::free_outgrown(const Timeline& timeline) {
  if (outgrown_.empty()) return;
  const cuda::RelaxedScope relaxed(cuda::device(ordinal_));
  timeline.drain();
  outgrown_.clear();
}

int64_t Buffers::static_bytes() const {
  int64_t bytes = 0;
  for (std::size_t i = 0; i < statics_.size(); ++i) {
    bytes += statics_[i]->extent * (specs_[i].dtype.bits / 8);
  }
  return bytes;
}

}  // namespace jitney::core
