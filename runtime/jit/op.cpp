#include "runtime/jit/op.hpp"

#include <array>
#include <bit>
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace jitney::core {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 11> kDtypeAliases{
    {{"bfloat16", "bf16"},
     {"float16", "fp16"},
     {"half", "fp16"},
     {"f16", "fp16"},
     {"float32", "fp32"},
     {"float", "fp32"},
     {"f32", "fp32"},
     {"int", "int32"},
     {"i32", "int32"},
     {"long", "int64"},
     {"i64", "int64"}}};

bool accepts(const OpParam& param, int64_t value) {
  if (!param.choices.empty()) return value >= 0 && value < std::ssize(param.choices);
  return value >= param.min && value <= param.max &&
         (!param.power_of_two || std::has_single_bit(static_cast<uint64_t>(value)));
}

}  // namespace

std::string plain_choice_name(std::string_view name) {
  std::string plain = lower_case(trimmed(name));
  if (plain.starts_with("torch.")) plain.erase(0, 6);
  for (const auto& [alias, meaning] : kDtypeAliases) {
    if (plain == alias) return std::string(meaning);
  }
  return plain;
}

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
