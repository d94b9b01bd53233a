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

  /// Whether a token is stored. The position of one without a location does not matter.
  [[nodiscard]] JITNEY_HOST_DEVICE bool stores(i64 location, i64 rows, i64 position,
                                               FaultReport faults) const {
    return faults.check(location, rows, Fault::location) &&
           faults.check(position, angle_rows, Fault::position);
  }

  /// Row 0 for a position outside the table, so that the load needs no branch before it.
  [[nodiscard]] JITNEY_HOST_DEVICE const u8* angles_at(i64 position) const {
    return angles[in_range(position, angle_rows) ? position : 0];
  }
};

}  // namespace jitney::kernels
