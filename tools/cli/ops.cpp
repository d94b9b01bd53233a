// `jitney ops`: what a manifest can say of each built-in op.
#include <memory>

#include "runtime/base/text.hpp"
#include "runtime/json/json.hpp"
#include "tools/cli/commands.hpp"

namespace jitney::cli {
namespace {

void show(const core::JsonNode& op) {
  print("{}: {}\n", op["name"].text(), op["summary"].text());
  for (const core::JsonNode& param : op["params"].items()) {
    std::vector<std::string> defaults;
    for (const core::JsonNode& value : param["defaults"].items()) {
      defaults.push_back(value.scalar_text());
    }
    print("  {:<16} {}\n  {:<16} {}; {}\n", param["name"].text(), param["summary"].text(), "",
          param["takes"].text(),
          defaults.empty() ? "required" : "if left out, " + core::joined(defaults, " and "));
  }
}

}  // namespace

Command ops_command() {
  const auto json = std::make_shared<bool>(false);
  return {.name = "ops",
          .summary = "List the built-in ops and their parameters",
          .options = {json_option(*json)},
          .run = [json] {
            if (*json) {
              print("{}\n", list_ops());
            } else {
              for (const auto& op : core::JsonNode::parse(list_ops(), "ops")["ops"].items())
                show(op);
            }
            return kDone;
          }};
}

}  // namespace jitney::cli
