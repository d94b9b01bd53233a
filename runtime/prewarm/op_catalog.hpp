// The built-in ops, as JSON names and describes them.
#pragma once

#include <cstdint>

#include "runtime/jit/op.hpp"
#include "runtime/json/json.hpp"

namespace jitney::core {

const Op& op_named(const JsonNode& name);

/// A value in range. Choices are taken in any letter case, and dtypes under PyTorch's names too.
int64_t op_value(const OpParam& param, const JsonNode& value);

/// "bf16" for "torch.BFloat16", and so on. Any other name is only put in lower case.
std::string plain_choice_name(std::string_view name);

Json describe_ops();

}  // namespace jitney::core
