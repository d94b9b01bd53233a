// The built-in ops, as JSON names and describes them.
#pragma once

#include <cstdint>

#include "runtime/jit/op.hpp"
#include "runtime/json/json.hpp"

namespace jitney::core {

const Op& op_named(const JsonNode& name);

/// A value in range. Choices are taken in any letter case, and dtypes under PyTorch's names too.
int64_t op_value(const OpParam& param, const JsonNode& value);

Json describe_ops();

}  // namespace jitney::core
