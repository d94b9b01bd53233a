#include "runtime/graph/stager.hpp"

#include <cstring>

#include "runtime/base/arithmetic.hpp"
#include "runtime/base/error.hpp"

namespace jitney::core {
namespace {

void check_input(const Spec& spec, const TensorArg& input, const Region& buffer, Sizes real,
                 int ordinal) {
  input.expect_dtype({spec.dtype});
  if (!on_host(input)) {
    if (spec.on_host) input.refuse("a tensor on the host");
    if (!input.on_gpu() || input.device().id != ordinal) {
      input.refuse(formatted("a tensor on GPU {} or on the host", ordinal));
    }
  }
  if (input.rank() != buffer.rank) input.refuse(formatted("{} axes", buffer.rank));
  if (spec.follows_count() && input.size(spec.axis) != spec.length_for(real)) {
    input.refuse(formatted("the step's {} entries on axis {}", spec.length_for(real), spec.axis));
  }
  for (int axis = 0; axis < buffer.rank; ++axis) {
    if (input.size(axis) > buffer.shape[axis]) {
      input.refuse(formatted("at most {} entries on axis {}", buffer.shape[axis], axis));
    }
  }
}

std::size_t room_for(const Region& region) {
  return round_up<std::size_t>(region.count() * region.element_bytes, HostRing::kAlignment);
}

}  // namespace

Stager::Stager(std::span<const Spec> specs, const cuda::Function& kernel)
    : specs_(specs),
      kernel_(kernel),
      counts_(cuda::allocate_device(2 * sizeof(int32_t))),
      ring_(kernel.device()) {
  transfers_.reserve(specs.size());
  copies_.reserve(specs.size());
}

StageLaunch& Stager::prepare(const Inputs& inputs, const jitney_frame& frame, CUstream stream) {
  transfers_.clear();
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    add_transfer(specs_[i], inputs.at(i), frame.inputs[i], inputs.real, frame);
  }
  move_to_ring(stream);
  copies_.clear();
  for (const auto& [spec, from, to, through_ring] : transfers_) {
    copies_.push_back(plan_copy(spec->name, from, to, spec->padding));
  }

  // From here on nothing is refused.
  launch_.clear();
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    if (transfers_[i].spec->on_host) {
      copy_on_host(copies_[i]);
      continue;
    }
    if (launch_.full()) {
      launch_.enqueue(kernel_, stream);
      launch_.clear();
    }
    launch_.add(copies_[i]);
  }
  launch_.set_counts(real_counts(), inputs.real.sequences, inputs.real.tokens);
  return launch_;
}

void Stager::add_transfer(const Spec& spec, const jitney_tensor* given, const jitney_tensor* buffer,
                          Sizes real, const jitney_frame& frame) {
  if (given == nullptr) {
    const bool idle = real.tokens == 0;
    if (!spec.optional && !idle) refuse("{}: expected a tensor, got none", spec.name);
    // An idle step pads every row of what varies, even if it is optional.
    const bool kept = spec.optional && (!idle || spec.varies == JITNEY_VARIES_NEVER);
    if (kept || buffer == nullptr) return;
  } else if (buffer == nullptr) {
    refuse("{}: expected none, as this bucket has no buffer for it, got a tensor", spec.name);
  }

  Region to = Region::of(*buffer);
  Region from{.rank = to.rank};
  bool through_ring = false;
  if (given != nullptr) {
    const TensorArg input(spec.name, given);
    check_input(spec, input, to, real, kernel_.device().ordinal);
    from = Region::of(*given);
    through_ring = on_host(input) && !spec.on_host && input.count() > 0;
  }
  if (spec.varies == JITNEY_VARIES_RAGGED) {
    const int64_t padded_tokens = frame.tokens - real.tokens;
    if (from.shape[spec.axis] + padded_tokens > to.shape[spec.axis]) {
      refuse("{}: expected at most {} entries, which leaves one for each padded token, got {}",
             spec.name, to.shape[spec.axis] - padded_tokens, from.shape[spec.axis]);
    }
    to.shape[spec.axis] = from.shape[spec.axis] + padded_tokens;
  }
  if (spec.keeps_tail) {
    if (given == nullptr) return;
    to.shape = from.shape;
  }
  if (to.count() > 0) transfers_.push_back({&spec, from, to, through_ring});
}

void Stager::move_to_ring(CUstream stream) {
  std::size_t bytes = 0;
  for (const Transfer& transfer : transfers_) {
    if (transfer.through_ring) bytes += room_for(transfer.from);
  }
  if (bytes == 0) return;
  std::byte* room = ring_.reserve(bytes, stream);
  for (auto& [spec, from, to, through_ring] : transfers_) {
    if (!through_ring) continue;
    const Region packed = from.packed_at(room);
    if (from.is_packed()) {
      std::memcpy(room, from.data, from.count() * from.element_bytes);
    } else {
      copy_on_host(plan_copy(spec->name, from, packed));
    }
    from = packed;
    room += room_for(packed);
  }
}

}  // namespace jitney::core
