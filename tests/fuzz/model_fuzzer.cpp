#include <algorithm>

#include "runtime/kv_cache/geometry.hpp"
#include "runtime/model/kernels.hpp"
#include "runtime/os/temporary_folder.hpp"
#include "runtime/prewarm/manifest.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace jitney::fuzz {

void check(std::string_view input) {
  static const core::TemporaryFolder scratch;
  const core::Model model = core::Model::read(scratch.write("config.json", std::string(input)));
  require(model.top_k.tokens > 0 && !model.rows.bytes.empty(), "a model has its sizes");
  using enum core::Selection;
  const auto selections = model.selections();
  require(!selections.empty() &&
              std::ranges::find(selections, kOwn) <= std::ranges::find(selections, kReused),
          "a selection is made before it is reused");

  const core::JsonNode items = never_refused([&] {
    require(core::JsonNode::parse(model.json().text(), "model")["top_k"].integer() ==
                model.top_k.tokens,
            "a model's description can be read");
    return core::JsonNode::parse(core::kernels_for(model, {}).text(), "kernels");
  });
  core::KernelList list;
  list.add_items(items, "");  // which refuses sizes that an op does not take
  require(!list.for_targets({{90}}).empty(), "a model has kernels");

  const std::string text(input);
  const core::kv::Geometry cache(
      {.config_json = text.c_str(), .max_requests = 3, .max_length = 100'000, .index_keys = 1});
  require(cache.host_bytes > 0 && cache.gpu_bytes > 0, "a KV cache has memory");
}

}  // namespace jitney::fuzz
