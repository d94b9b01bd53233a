#include "runtime/prewarm/op_catalog.hpp"

#include "kernels/host/catalog.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/jit/spec.hpp"

namespace jitney::core {
namespace {

Json describe(const OpParam& param) {
  std::vector<Json> defaults;
  for (const int64_t value : param.defaults) defaults.push_back(op_value_json(param, value));
  Json::Members members{{"name", param.name},
                        {"summary", param.summary},
                        {"takes", valid_values_text(param)},
                        {"defaults", Json::list(defaults)}};
  if (param.choices.empty()) {
    members.insert(members.end(),
                   {{"min", param.min}, {"max", param.max}, {"power_of_two", param.power_of_two}});
  } else {
    std::vector<Json> choices;
    for (const OpChoice& choice : param.choices) choices.emplace_back(choice.name);
    members.emplace_back("choices", Json::list(choices));
  }
  return Json::object(members);
}

}  // namespace

const Op& op_named(const JsonNode& name) {
  const std::string text = name.text();
  for (const Op* op : builtin_ops()) {
    if (op->name == trimmed(text)) return *op;
  }
  name.refuse(one_of(builtin_ops(), [](const Op* op) { return op->name; }));
}

int64_t op_value(const OpParam& param, const JsonNode& value) {
  if (param.choices.empty()) {
    const int64_t integer = value.integer();
    try {
      check_value(param, integer);
    } catch (const Error&) {
      value.refuse(valid_values_text(param));
    }
    return integer;
  }
  const std::string name = plain_choice_name(value.scalar_text());
  for (const OpChoice& choice : param.choices) {
    if (choice.name == name) return &choice - param.choices.data();
  }
  value.refuse(valid_values_text(param));
}

Json describe_ops() {
  std::vector<Json> ops;
  for (const Op* op : builtin_ops()) {
    std::vector<Json> params;
    for (const OpParam& param : op->params) params.push_back(describe(param));
    ops.push_back(Json::object(
        {{"name", op->name}, {"summary", op->summary}, {"params", Json::list(params)}}));
  }
  return Json::object({{"ops", Json::lines(ops)}});
}

}  // namespace jitney::core
