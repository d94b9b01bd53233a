#include "runtime/graph/detours.hpp"

#include <algorithm>
#include <bit>

#include "runtime/base/arithmetic.hpp"
#include "runtime/cuda/relaxed_scope.hpp"

namespace jitney::core {
namespace {

using kernels::StageAxis;
using kernels::StageCopy;

int64_t read_bytes(const StageCopy& copy) {
  return copy.narrows ? sizeof(int64_t) : copy.unit_bytes;
}

/// The addresses that one side of a copy spans, gaps included.
AddressRange span_of(const StageCopy& copy, const void* start, int64_t unit_bytes,
                     uint32_t StageAxis::* size, int32_t StageAxis::* stride) {
  const auto first = std::bit_cast<std::uintptr_t>(start);
  AddressRange span{first, first + unit_bytes};
  for (const StageAxis& axis : copy.axes) {
    const int64_t reach = int64_t{axis.*size - 1} * axis.*stride * unit_bytes;
    (reach < 0 ? span.begin : span.end) += reach;
  }
  return span;
}

/// Such a copy writes each real unit with the value that it has.
bool is_in_place(const StageCopy& copy) {
  return copy.from == copy.to && !copy.narrows &&
         std::ranges::all_of(copy.axes, [](const StageAxis& axis) {
           return axis.real == 1 || axis.from_stride == axis.to_stride;
         });
}

std::size_t room_for(const StageCopy& copy) {
  std::size_t bytes = read_bytes(copy);
  for (const StageAxis& axis : copy.axes) bytes *= axis.real;
  return round_up(bytes, sizeof(kernels::WideUnit));
}

/// Makes `copy` read `spare`, which it moves past. Returns the copy that fills it.
StageCopy divert(StageCopy& copy, std::byte*& spare) {
  StageCopy first_leg = copy;
  first_leg.unit_bytes = read_bytes(copy);  // the second leg narrows and checks
  first_leg.narrows = false;
  first_leg.pad_page_size = 0;
  copy.from = first_leg.to = spare;
  spare += room_for(copy);
  int32_t stride = 1;
  for (int i = 0; i < kernels::kStageAxes; ++i) {
    first_leg.axes[i].padded = copy.axes[i].real;
    copy.axes[i].from_stride = first_leg.axes[i].to_stride = stride;
    stride *= static_cast<int32_t>(copy.axes[i].real);
  }
  return first_leg;
}

}  // namespace

std::size_t Detours::plan(std::span<StageCopy> copies) {
  written_.clear();
  for (const StageCopy& copy : copies) {
    written_.push_back(
        span_of(copy, copy.to, copy.unit_bytes, &StageAxis::padded, &StageAxis::to_stride));
  }
  diverted_.clear();
  std::size_t bytes = 0;
  for (StageCopy& copy : copies) {
    if (copy.from == nullptr) continue;
    const AddressRange read =
        span_of(copy, copy.from, read_bytes(copy), &StageAxis::real, &StageAxis::from_stride);
    const auto writers = std::ranges::count_if(written_, [&](const AddressRange& written) {
      return read.begin < written.end && written.begin < read.end;
    });
    if (writers == 0 || (writers == 1 && is_in_place(copy))) continue;
    diverted_.push_back(&copy);
    bytes += room_for(copy);
  }
  return bytes;
}

void Detours::take_on_gpu(std::span<StageCopy> copies, CUstream stream) {
  const std::size_t bytes = plan(copies);
  if (bytes == 0) return;
  if (bytes > gpu_spare_bytes_) {
    const cuda::RelaxedScope relaxed(kernel_.device());
    gpu_spares_.push_back(cuda::allocate_device(std::bit_ceil(bytes)));
    gpu_spare_bytes_ = std::bit_ceil(bytes);
  }
  std::byte* spare = gpu_spares_.back().get();
  StageLaunch launch;
  for (StageCopy* copy : diverted_) launch.add(divert(*copy, spare), kernel_, stream);
  launch.enqueue(kernel_, stream);
}

void Detours::take_on_host(std::span<StageCopy> copies) {
  host_spare_.resize(plan(copies) / sizeof(kernels::WideUnit));
  auto* spare = reinterpret_cast<std::byte*>(host_spare_.data());
  for (StageCopy* copy : diverted_) copy_on_host(divert(*copy, spare));
}

}  // namespace jitney::core
