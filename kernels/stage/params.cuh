// What the staging kernel is told, and how one unit of a copy is written. The host runs the same
// code for buffers in its own memory.
#pragma once

#include "kernels/device/types.cuh"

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

enum class StagePad : u32 {
  kFill,   // `pad` holds the value, repeated to fill 8 bytes
  kExtend  // the nearest real unit, plus `pad` for each step away from it
};

struct StageCopy {
  const void* from;  // null reads as zeros
  void* to;
  u64 pad;
  StagePad rule;
  u32 unit_bytes;              // 1, 2, 4, 8 or 16
  StageAxis axes[kStageAxes];  // innermost first
};

/// A table in pinned memory would be quicker for the host to update, but every block would then
/// wait for the link.
struct StageParams {
  i32* real_counts;  // optional: receives `sequences` and `tokens`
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

template <class Unit>
JITNEY_HOST_DEVICE void write_unit(const StageCopy& copy, u32 index) {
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
  if (!filled && copy.from != nullptr) value = static_cast<const Unit*>(copy.from)[from];
  if constexpr (sizeof(Unit) == sizeof(WideUnit)) {
    if (filled) value = {copy.pad, copy.pad};
  } else {
    value = static_cast<Unit>(filled ? copy.pad : value + steps_outside * copy.pad);
  }
  static_cast<Unit*>(copy.to)[to] = value;
}

template <class Unit>
JITNEY_HOST_DEVICE void write_units_as(const StageCopy& copy, u32 first, u32 stride) {
  const u32 count = unit_count(copy);
  for (u32 index = first; index < count; index += stride) write_unit<Unit>(copy, index);
}

/// Writes the units `first`, `first + stride` and so on.
JITNEY_HOST_DEVICE inline void write_units(const StageCopy& copy, u32 first, u32 stride) {
  switch (copy.unit_bytes) {
    case 1:
      return write_units_as<u8>(copy, first, stride);
    case 2:
      return write_units_as<u16>(copy, first, stride);
    case 4:
      return write_units_as<u32>(copy, first, stride);
    case 8:
      return write_units_as<u64>(copy, first, stride);
    default:
      return write_units_as<WideUnit>(copy, first, stride);
  }
}

}  // namespace jitney::kernels
