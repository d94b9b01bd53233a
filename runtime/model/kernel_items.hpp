// Manifest items for a model's ops.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "kernels/device/formats.cuh"
#include "runtime/jit/op.hpp"
#include "runtime/model/kernels.hpp"

namespace jitney::core {

using kernels::kMlaRowBytes;
using kernels::kMlaRowBytesWithoutRope;

/// A parameter's name -> its value, or a list of them. A name means the same in every op.
using ParamValues = std::map<std::string_view, Json>;

/// Those that the model and the page sizes decide.
ParamValues values_for(const Model& model, const ServingChoices& choices);

/// With those of the values that the op has a parameter for.
Json item_for(const Op& op, const ParamValues& values);

/// Whether the model selects single tokens of a linear pool, which is all that some loaders take.
bool selects_linear_tokens(const Model& model);

/// Whether a loader takes so many slots and queries for the model.
bool takes(const Op& loader, const Model& model, int64_t slots, int64_t queries);

inline std::vector<int64_t> given_or(const std::vector<int64_t>& given,
                                     const std::vector<int64_t>& usual) {
  return given.empty() ? usual : given;
}

}  // namespace jitney::core
