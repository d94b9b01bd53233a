#include "kernels/stage/stage.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

#include "kernels/host/catalog.hpp"
#include "runtime/base/arithmetic.hpp"
#include "runtime/base/error.hpp"

namespace jitney::core {
namespace {

using kernels::StageCopy;
using kernels::StagePad;

constexpr uint32_t kMaxBlocksPerCopy = 1024;
constexpr int64_t kMaxUnits = std::numeric_limits<int32_t>::max();

struct Axis {
  int64_t real;
  int64_t padded;
  int64_t from_stride;
  int64_t to_stride;
};

using Axes = std::array<Axis, kernels::kStageAxes>;

/// Whether `outer` carries on where `inner` ends, in both tensors.
bool continues(const Axis& inner, const Axis& outer, StagePad rule) {
  // Extending repeats a whole row, which a joined axis would no longer know of.
  if (rule == StagePad::kExtend && outer.real != outer.padded) return false;
  return inner.real == inner.padded && outer.to_stride == inner.to_stride * inner.padded &&
         (outer.real == 1 || outer.from_stride == inner.from_stride * inner.real);
}

Axes join_axes(std::string_view name, const Region& from, const Region& to, StagePad rule) {
  Axes axes{{{1, 1, 1, 1}, {1, 1, 0, 0}, {1, 1, 0, 0}}};
  std::size_t used = 0;
  int64_t from_packed = 1;
  int64_t to_packed = 1;
  for (int i = to.rank - 1; i >= 0; --i) {
    Axis axis{from.shape[i], to.shape[i], from.strides != nullptr ? from.strides[i] : from_packed,
              to.strides != nullptr ? to.strides[i] : to_packed};
    from_packed *= axis.real;
    to_packed *= axis.padded;
    // Frameworks give an axis of size 1 any stride they like.
    if (axis.real == 1) axis.from_stride = 0;
    if (axis.padded == 1) continue;
    if (used > 0 && continues(axes[used - 1], axis, rule)) {
      axes[used - 1].real *= axis.real;
      axes[used - 1].padded *= axis.padded;
    } else if (used < axes.size()) {
      axes[used++] = axis;
    } else {
      refuse_argument(name, "expected padding or gaps along at most {} axes, got more",
                      axes.size());
    }
  }
  return axes;
}

/// Regroups the elements of dense rows into the widest units that all addresses are aligned to.
/// Returns the size of a unit.
int widen(Axes& axes, const void* from, const void* to, int element_bytes) {
  Axis& row = axes[0];
  if (row.from_stride != 1 || row.to_stride != 1) return element_bytes;
  const int64_t in_elements = row.real | row.padded | axes[1].from_stride | axes[1].to_stride |
                              axes[2].from_stride | axes[2].to_stride;
  const uint64_t in_bytes = static_cast<uint64_t>(in_elements) * element_bytes |
                            std::bit_cast<uintptr_t>(from) | std::bit_cast<uintptr_t>(to) |
                            sizeof(kernels::WideUnit);
  const int shift = std::countr_zero(in_bytes) - std::countr_zero<unsigned>(element_bytes);
  row.real >>= shift;
  row.padded >>= shift;
  for (Axis& outer : std::span(axes).subspan(1)) {
    outer.from_stride >>= shift;
    outer.to_stride >>= shift;
  }
  return element_bytes << shift;
}

uint64_t repeated(int64_t value, int element_bytes) {
  auto pattern = static_cast<uint64_t>(value);
  if (element_bytes >= 8) return pattern;
  pattern &= (uint64_t{1} << 8 * element_bytes) - 1;
  for (int bits = 8 * element_bytes; bits < 64; bits *= 2) pattern |= pattern << bits;
  return pattern;
}

StageCopy plan_from_data(std::string_view name, const Region& from, const Region& to,
                         Padding padding) {
  const bool fills = padding.rule == StagePad::kFill;
  const bool narrows = from.element_bytes > to.element_bytes;
  const bool checks = narrows || padding.page_size != 0;
  Axes axes = join_axes(name, from, to, padding.rule);
  const int unit_bytes =
      fills && !checks ? widen(axes, from.data, to.data, to.element_bytes) : to.element_bytes;
  StageCopy copy{.from = from.data,
                 .to = to.data,
                 .pad = fills ? repeated(padding.value, to.element_bytes) : padding.value,
                 .rule = padding.rule,
                 .narrows = narrows,
                 .unit_bytes = static_cast<uint16_t>(unit_bytes),
                 .pad_page_size = padding.page_size};
  int64_t units = 1;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto [real, padded, from_stride, to_stride] = axes[i];
    units *= padded;
    if (to_stride == 0 && padded > 1 && from_stride != 0) {
      refuse_argument(name, "expected a buffer with memory for each element, got a stride of 0");
    }
    if (units > kMaxUnits || !std::in_range<int32_t>(from_stride) ||
        !std::in_range<int32_t>(to_stride)) {
      refuse_argument(name,
                      "expected a size and strides below 2^31 units of {} bytes, got larger ones",
                      unit_bytes);
    }
    copy.axes[i] = {static_cast<uint32_t>(real), static_cast<uint32_t>(padded),
                    static_cast<int32_t>(from_stride), static_cast<int32_t>(to_stride)};
  }
  return copy;
}

}  // namespace

constinit const Op kStageOp{.name = "stage",
                            .summary = "copy and pad the inputs of an executor's step",
                            .header = "kernels/stage/stage.cuh",
                            .sources = kernel_sources};

bool Region::is_packed() const {
  if (strides == nullptr) return true;
  int64_t dense_stride = 1;
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != dense_stride) return false;
    dense_stride *= shape[axis];
  }
  return true;
}

StageCopy plan_copy(std::string_view name, const Region& from, const Region& to, Padding padding) {
  if (from.data != nullptr && from.bytes() > 0) return plan_from_data(name, from, to, padding);

  // With no real element, all is filled, or counts up from a single zero.
  static constexpr std::array<int64_t, Tensor::kMaxRank> kOnes{1, 1, 1, 1, 1, 1, 1, 1};
  Region nothing = to;
  nothing.data = nullptr;
  if (padding.value == 0) padding.rule = StagePad::kFill;
  if (padding.rule == StagePad::kExtend) nothing.shape = kOnes.data();
  return plan_from_data(name, nothing, to, padding);
}

void copy_on_host(const StageCopy& copy) {
  kernels::write_units(copy, 0, 1, {});
}

void StageLaunch::clear() {
  params_.real_counts = nullptr;
  params_.copy_count = 0;
  std::ranges::fill(params_.blocks, 0);
  params_.blocks[0] = 1;
}

void StageLaunch::set_counts(int32_t* destination, int64_t sequences, int64_t tokens) {
  params_.real_counts = destination;
  params_.sequences = static_cast<int32_t>(sequences);
  params_.tokens = static_cast<int32_t>(tokens);
}

void StageLaunch::add(const StageCopy& copy) {
  const auto wanted = ceil_div<uint32_t>(kernels::unit_count(copy), kernels::kStageThreads);
  params_.blocks[params_.copy_count] = std::min(wanted, kMaxBlocksPerCopy);
  params_.copies[params_.copy_count++] = copy;
}

void StageLaunch::add(const StageCopy& copy, const cuda::Function& kernel, CUstream stream) {
  if (params_.copy_count == kernels::kStageCopies) {
    enqueue(kernel, stream);
    clear();
  }
  add(copy);
}

void StageLaunch::keep_blocks_of(const StageLaunch& earlier) {
  for (int i = 0; i < kernels::kStageCopies; ++i) {
    params_.blocks[i] = std::max(params_.blocks[i], earlier.params_.blocks[i]);
  }
}

bool StageLaunch::operator==(const StageLaunch& other) const {
  static_assert(std::has_unique_object_representations_v<StageCopy>);
  const kernels::StageParams& a = params_;
  const kernels::StageParams& b = other.params_;
  return a.tokens == b.tokens && a.sequences == b.sequences && a.real_counts == b.real_counts &&
         a.faults.latest == b.faults.latest && a.copy_count == b.copy_count &&
         std::ranges::equal(a.blocks, b.blocks) &&
         std::memcmp(a.copies, b.copies, a.copy_count * sizeof(StageCopy)) == 0;
}

cuda::LaunchShape StageLaunch::shape() const {
  return {.grid = {std::accumulate(params_.blocks, std::end(params_.blocks), 0U)},
          .block = {kernels::kStageThreads}};
}

void StageLaunch::enqueue(const cuda::Function& kernel, CUstream stream) {
  void* arguments = argument();
  kernel.launch(shape(), stream, &arguments);
}

}  // namespace jitney::core
