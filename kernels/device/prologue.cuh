// What a store needs to normalise and rotate its tokens.
#pragma once

#include "kernels/device/store_grid.cuh"

namespace jitney::kernels {

struct Prologue {
  const u8* weight;
  float eps;
  Indices positions;
  Table<const u8> angles;
  i64 angle_rows;  // at least 1

  [[nodiscard]] JITNEY_HOST_DEVICE bool covers(i64 position) const {
    return in_range(position, angle_rows);
  }

  /// Row 0 for a position outside the table, so that the load needs no branch before it.
  [[nodiscard]] JITNEY_HOST_DEVICE const u8* angles_at(i64 position) const {
    return angles[covers(position) ? position : 0];
  }
};

}  // namespace jitney::kernels
