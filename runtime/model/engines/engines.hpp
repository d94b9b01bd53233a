// An engine chooses the size of the hot buffer, and may pad the model's sizes.
#pragma once

#include <array>
#include <vector>

#include "runtime/model/kernel_items.hpp"

namespace jitney::core {

std::vector<Json> sglang_kernels(const Model& model, const ServingChoices& choices);
std::vector<Json> vllm_kernels(const Model& model, const ServingChoices& choices);

/// Each gives the manifest items that depend on its engine's sizes.
inline constexpr std::array kEngines{vllm_kernels, sglang_kernels};

}  // namespace jitney::core
