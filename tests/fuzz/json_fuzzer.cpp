#include <algorithm>

#include <nlohmann/json.hpp>

#include "runtime/base/error.hpp"
#include "runtime/json/json.hpp"
#include "runtime/json/json_dialect.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace jitney::fuzz {

void check(std::string_view input) {
  const std::string standard = core::to_standard_json(input, "input");
  const bool utf16 = input.starts_with("\xFF\xFE") || input.starts_with("\xFE\xFF");
  require(utf16 || std::ranges::count(standard, '\n') == std::ranges::count(input, '\n'),
          "every token stays on its line");

  if (nlohmann::json::accept(input)) {
    const core::JsonNode root =
        never_refused([&] { return core::JsonNode::parse(input, "input"); });
    require(root.dump() == nlohmann::json::parse(input).dump(), "standard JSON keeps its meaning");
  }

  const std::string dump = core::JsonNode::parse(input, "input").dump();
  never_refused([&] {
    require(core::JsonNode::parse(dump, "dump").dump() == dump, "what is written can be read");
    require(core::JsonNode::parse(core::Json(input).text(), "text").items().size() == 1,
            "any bytes can be written as a string");
  });
}

}  // namespace jitney::fuzz
