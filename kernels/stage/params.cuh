// What the staging kernel is told, and how one unit of a copy is written. The host runs the same
// code for buffers in its own memory.
#pragma once

#include "kernels/device/faults.cuh"

namespace jitney::kernels {

inline constexpr int kStageThreads = 256;
inline constexpr int kStageAxes = 3;
/// Enough for the decode preset. Each one more makes every update of a graph's node slower.
inline constexpr int kStageCopies = 9;

/// Sizes and strides count units.
struct StageAxis {
  u32 real;
  u32 padded;
  i32 from_stride;
  i32 to_stride;
};

enum class StagePad : u8 {
  kFill,   // `pad` holds the value, repeated to fill 8 bytes
  kExtend  // the nearest real unit, plus `pad` for each step away from it
};

struct StageCopy {
  const void* from;  // null reads as zeros
  void* to;
  u64 pad;
  StagePad rule;
  bool narrows;       // `from` holds an i64 for each unit, which is an i32
  u16 unit_bytes;     // 1, 2, 4, 8 or 16
  u32 pad_page_size;  // unless 0, units are i32 slots in such pages, and the pad's page is its own
  StageAxis axes[kStageAxes];  // innermost first
};

/// A table in pinned memory would be quicker for the host to update, but every block would then
/// wait for the link.
struct StageParams {
  i32* real_counts;  // optional: receives `sequences` and `tokens`
  FaultReport faults;
  i32 sequences;
  i32 tokens;
  u16 copy_count;
  u16 blocks[kStageCopies];  // for each copy; never 0 for the first
  StageCopy copies[kStageCopies];
};

struct alignas(16) WideUnit {
  u64 low;
  u64 high;
};

JITNEY_HOST_DEVICE inline u32 unit_count(const StageCopy& copy) {
  return copy.axes[0].padded * copy.axes[1].padded * copy.axes[2].padded;
}

/// An index that does not fit becomes padding, since its low bits could name a live row.
JITNEY_HOST_DEVICE inline u32 read_checked(const StageCopy& copy, i64 at, FaultReport faults) {
  const i64 value = copy.narrows ? static_cast<const i64*>(copy.from)[at]
                                 : static_cast<const i32*>(copy.from)[at];
  const auto bits = static_cast<u32>(value);
  const auto pad = static_cast<u32>(copy.pad);
  if (value != static_cast<i32>(bits)) {
    faults.record(Fault::truncated);
    return copy.rule == StagePad::kFill ? pad : 0;
  }
  if (copy.pad_page_size != 0 && value >= 0 &&
      bits / copy.pad_page_size == pad / copy.pad_page_size)
    faults.record(Fault::padding_page);
  return bits;
}

template <class Unit>
JITNEY_HOST_DEVICE Unit read_unit(const StageCopy& copy, i64 at, FaultReport faults) {
  if constexpr (sizeof(Unit) == sizeof(i32)) {
    if (copy.narrows || copy.pad_page_size != 0) return read_checked(copy, at, faults);
  }
  return static_cast<const Unit*>(copy.from)[at];
}

template <class Unit>
JITNEY_HOST_DEVICE void write_unit(const StageCopy& copy, u32 index, FaultReport faults) {
  i64 from = 0;
  i64 to = 0;
  u32 steps_outside = 0;
  for (const StageAxis& axis : copy.axes) {
    const u32 position = index % axis.padded;
    const u32 nearest = smaller(position, axis.real - 1);
    index /= axis.padded;
    from += i64{nearest} * axis.from_stride;
    to += i64{position} * axis.to_stride;
    steps_outside += position - nearest;
  }

  const bool filled = copy.rule == StagePad::kFill && (steps_outside != 0 || copy.from == nullptr);
  Unit value{};
  if (!filled && copy.from != nullptr) value = read_unit<Unit>(copy, from, faults);
  if constexpr (sizeof(Unit) == sizeof(WideUnit)) {
    if (filled) value = {copy.pad, copy.pad};
  } else {
    value = static_cast<Unit>(filled ? copy.pad : value + steps_outside * copy.pad);
  }
  static_cast<Unit*>(copy.to)[to] = value;
}

template <class Unit>
JITNEY_HOST_DEVICE void write_units_as(const StageCopy& copy, u32 first, u32 stride,
                                       FaultReport faults) {
  const u32 count = unit_count(copy);
  for (u32 index = first; index < count; index += stride) write_unit<Unit>(copy, index, faults);
}

/// Writes the units `first`, `first + stride` and so on.
JITNEY_HOST_DEVICE inline void write_units(const StageCopy& copy, u32 first, u32 stride,
                                           FaultReport faults) {
  switch (copy.unit_bytes) {
    case 1:
      return write_units_as<u8>(copy, first, stride, faults);
    case 2:
      return write_units_as<u16>(copy, first, stride, faults);
    case 4:
      return write_units_as<u32>(copy, first, stride, faults);
    case 8:
      return write_units_as<u64>(copy, first, stride, faults);
    default:
      return write_units_as<WideUnit>(copy, first, stride, faults);
  }
}

}  // namespace jitney::kernels
