#include "runtime/jit/op.hpp"

#include <bit>

#include "runtime/base/error.hpp"

namespace jitney::core {
namespace {

bool accepts(const OpParam& param, int64_t value) {
  if (!param.choices.empty()) return value >= 0 && value < std::ssize(param.choices);
  return value >= param.min && value <= param.max &&
         (!param.power_of_two || std::has_single_bit(static_cast<uint64_t>(value)));
}

}  // namespace

void check_value(const OpParam& param, int64_t value) {
  if (!accepts(param, value)) {
    refuse_argument(param.name, "expected {}, got {}", valid_values_text(param), value);
  }
}

void check_values(const Op& op, OpValues values) {
  for (std::size_t i = 0; i < op.params.size(); ++i) check_value(op.params[i], values[i]);
  if (op.check_together != nullptr) op.check_together(values);
}

std::string valid_values_text(const OpParam& param) {
  if (!param.choices.empty()) {
    return one_of(param.choices, [](const OpChoice& choice) { return choice.name; });
  }
  return formatted("{} from {} to {}", param.power_of_two ? "a power of two" : "an integer",
                   param.min, param.max);
}

std::string instantiation(const Op& op, OpValues values) {
  check_values(op, values);
  std::string name = formatted("jitney::kernels::{}", op.name);
  for (std::size_t i = 0; i < op.params.size(); ++i) {
    const std::span<const OpChoice> choices = op.params[i].choices;
    name += i == 0 ? "<" : ", ";
    name += choices.empty() ? std::to_string(values[i]) : std::string(choices[values[i]].code);
  }
  return op.params.empty() ? name : name + ">";
}

}  // namespace jitney::core
