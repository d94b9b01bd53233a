#include "runtime/graph/stager.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/host/faults.hpp"
#include "runtime/base/arithmetic.hpp"
#include "runtime/base/error.hpp"

namespace jitney::core {
namespace {

void check_place(const Spec& spec, const TensorArg& input, int ordinal) {
  if (on_host(input.device())) return;
  if (spec.on_host) input.refuse("a tensor on the host");
  if (!input.on_gpu() || input.device().id != ordinal) {
    input.refuse(formatted("a tensor on GPU {} or on the host", ordinal));
  }
}

void check_shape(const Spec& spec, const TensorArg& input, const jitney_tensor& buffer,
                 Sizes real) {
  if (input.rank() != buffer.ndim) input.refuse(formatted("{} axes", buffer.ndim));
  if (spec.follows_count() && input.size(spec.axis) != spec.length_for(real)) {
    input.refuse(formatted("the step's {} entries on axis {}", spec.length_for(real), spec.axis));
  }
  for (int axis = 0; axis < buffer.ndim; ++axis) {
    if (input.size(axis) > buffer.shape[axis]) {
      input.refuse(formatted("at most {} entries on axis {}", buffer.shape[axis], axis));
    }
  }
}

void check_ragged_room(const Spec& spec, const jitney_tensor* given, const jitney_tensor& buffer,
                       int64_t padded_tokens) {
  if (spec.varies != JITNEY_VARIES_RAGGED) return;
  const int64_t length = given != nullptr ? given->shape[spec.axis] : 0;
  const int64_t capacity = buffer.shape[spec.axis];
  if (length + padded_tokens > capacity) {
    refuse_argument(spec.name,
                    "expected at most {} entries, which leaves one for each padded token, got {}",
                    capacity - padded_tokens, length);
  }
}

/// An idle step pads every row of what varies, even if it is persistent.
bool pads_when_left_out(const Spec& spec, bool idle) {
  return !spec.keeps_tail && (!spec.persistent || (idle && spec.varies != JITNEY_VARIES_NEVER));
}

bool goes_through_ring(const Spec& spec, const jitney_tensor& input) {
  return on_host(input.device) && !spec.on_host;
}

std::size_t room_for(const Region& region) {
  return round_up<std::size_t>(region.bytes(), HostRing::kAlignment);
}

Region pack(const Spec& spec, const Region& from, std::byte* room) {
  const Region packed = from.packed_at(room);
  if (from.bytes() == 0) return packed;
  if (from.is_packed()) {
    std::memcpy(room, from.data, from.bytes());
  } else {
    copy_on_host(plan_copy(spec.name, from, packed));
  }
  return packed;
}

}  // namespace

Stager::Stager(std::span<const Spec> specs, const cuda::Function& kernel)
    : specs_(specs),
      kernel_(kernel),
      faults_(fault_report_of(kStageOp, kernel.device())),
      counts_(cuda::allocate_device(2 * sizeof(int32_t))),
      ring_(kernel.device()),
      detours_(kernel),
      lasting_(specs.size()) {
  gpu_copies_.reserve(specs.size());
  host_copies_.reserve(specs.size());
}

StageLaunch& Stager::prepare(const Inputs& inputs, const jitney_frame& frame, CUstream stream) {
  const std::size_t host_bytes = check(inputs, frame);
  std::byte* room = host_bytes > 0 ? ring_.reserve(host_bytes, stream) : nullptr;

  gpu_copies_.clear();
  host_copies_.clear();
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    const Spec& spec = specs_[i];
    const jitney_tensor* given = inputs.at(i);
    if (frame.inputs[i] == nullptr) continue;
    if (given == nullptr && !pads_when_left_out(spec, inputs.real.tokens == 0)) continue;
    if (given == nullptr && lasting_.covers(i, *frame.inputs[i])) continue;
    Region from = given != nullptr ? Region::of(*given) : Region{};
    if (given != nullptr && goes_through_ring(spec, *given)) {
      from = pack(spec, from, room);
      room += room_for(from);
    }
    plan(spec, from, *frame.inputs[i], inputs.real.tokens, frame.tokens - inputs.real.tokens);
  }

  // From here on nothing is refused.
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    if (LastingPadding::applies_to(specs_[i]) && frame.inputs[i] != nullptr)
      lasting_.note(i, *frame.inputs[i], inputs.at(i) == nullptr);
  }
  detours_.take_on_gpu(gpu_copies_, stream);
  detours_.take_on_host(host_copies_);
  for (const kernels::StageCopy& copy : host_copies_) copy_on_host(copy);
  launch_.clear();
  launch_.set_faults(ignores_faults() ? kernels::FaultReport{} : faults_);
  for (const kernels::StageCopy& copy : gpu_copies_) launch_.add(copy, kernel_, stream);
  launch_.set_counts(real_counts(), inputs.real.sequences, inputs.real.tokens);
  return launch_;
}

std::size_t Stager::check(const Inputs& inputs, const jitney_frame& frame) const {
  const bool idle = inputs.real.tokens == 0;
  const int64_t padded_tokens = frame.tokens - inputs.real.tokens;
  std::size_t host_bytes = 0;
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    const Spec& spec = specs_[i];
    const jitney_tensor* given = inputs.at(i);
    if (given == nullptr) {
      if (!spec.optional && !idle) refuse_argument(spec.name, "expected a tensor, got none");
      if (frame.inputs[i] != nullptr && pads_when_left_out(spec, idle)) {
        check_ragged_room(spec, nullptr, *frame.inputs[i], padded_tokens);
      }
      continue;
    }
    const TensorArg input(spec.name, given);
    if (frame.inputs[i] == nullptr) input.refuse("none, as this bucket has no buffer for it");
    const bool narrows = spec.takes_int64 && input.on_gpu() && same_dtype(given->dtype, kInt64);
    if (!narrows) input.expect_dtype({spec.dtype});
    check_place(spec, input, kernel_.device().ordinal);
    check_shape(spec, input, *frame.inputs[i], inputs.real);
    check_ragged_room(spec, given, *frame.inputs[i], padded_tokens);
    if (goes_through_ring(spec, *given)) host_bytes += room_for(Region::of(*given));
  }
  return host_bytes;
}

void Stager::plan(const Spec& spec, const Region& from, const jitney_tensor& buffer,
                  int64_t real_tokens, int64_t padded_tokens) {
  Region to = Region::of(buffer);
  Padding padding = spec.padding;
  std::array<int64_t, Tensor::kMaxRank> ragged_shape;
  const bool is_left_out = spec.optional && from.shape == nullptr;
  if (spec.varies == JITNEY_VARIES_RAGGED && !is_left_out) {
    const int64_t length = from.shape != nullptr ? from.shape[spec.axis] : 0;
    std::copy_n(to.shape, to.rank, ragged_shape.begin());
    ragged_shape[spec.axis] = length + padded_tokens;
    to.shape = ragged_shape.data();
    // A token's only page is that of its slot. Models that read no page table pass zeros for it.
    if (length <= real_tokens) padding.page_size = 0;
  }
  if (spec.keeps_tail) to.shape = from.shape;
  if (to.bytes() == 0) return;
  (spec.on_host ? host_copies_ : gpu_copies_).push_back(plan_copy(spec.name, from, to, padding));
}

}  // namespace jitney::core
