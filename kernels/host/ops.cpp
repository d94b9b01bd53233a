#include "kernels/host/ops.hpp"

#include <array>

#include "kernels/stage/stage.hpp"

namespace jitney::core {

std::span<const Op* const> builtin_ops() {
  static constexpr std::array kOps{&kStoreIndexK,   &kGatherIndexK, &kStoreMlaFp8,
                                   &kHisparseLoad,  &kHisparseCopy, &kHisparseTransfer,
                                   &kHisparseReset, &kStageOp};
  return kOps;
}

}  // namespace jitney::core
