#include "runtime/model/layers.hpp"

#include <algorithm>
#include <set>

#include "runtime/base/text.hpp"

namespace jitney::core {
namespace {

using enum Selection;

constexpr int64_t kMaxLayers = 4096;

std::vector<JsonNode> items_of(const std::optional<JsonNode>& list) {
  return list ? list->items() : std::vector<JsonNode>{};
}

int64_t count_or(const ModelConfig& config, const std::string& key, int64_t fallback) {
  const std::optional<JsonNode> count = config.find(key);
  return count ? integer_in(*count, 1, kMaxLayers) : fallback;
}

// Layers past the list's end select.
LayerRule by_list(const JsonNode& list, std::vector<Selection> listed) {
  if (!listed.empty() && listed[0] == kReused) {
    list.items()[0].refuse("a first layer that selects, as none comes before it");
  }
  const int64_t count = std::ssize(listed);
  return {[listed = std::move(listed), count](int64_t layer) {
            return layer < count ? listed[layer] : kOwn;
          },
          count};
}

LayerRule by_indexer_types(const JsonNode& types) {
  std::vector<Selection> listed;
  for (const JsonNode& type : types.items()) {
    const std::string name = lower_case(trimmed(type.text()));
    if (name != "full" && name != "shared") type.refuse("full or shared");
    listed.push_back(name == "full" ? kOwn : kReused);
  }
  return by_list(types, std::move(listed));
}

// "FFSF", or a list of its letters.
LayerRule by_pattern(const JsonNode& pattern) {
  std::vector<Selection> listed;
  for (const JsonNode& letters : pattern.items()) {
    for (const char letter : letters.text()) {
      if (letter != 'F' && letter != 'S') letters.refuse("only the letters F and S");
      listed.push_back(letter == 'F' ? kOwn : kReused);
    }
  }
  return by_list(pattern, std::move(listed));
}

// The layers up to `first` select, and from there on one in each period.
LayerRule by_period(int64_t period, int64_t first) {
  return {[=](int64_t layer) {
    return layer <= first || (layer - first) % period == 0 ? kOwn : kReused;
  }};
}

// For a list that must have an entry for each layer. Those of draft layers may follow.
LayerRule by_entry(const JsonNode& list,
                   std::function<Selection(int64_t, const JsonNode&)> meaning) {
  const std::vector<JsonNode> entries = list.items();
  return {[list, entries, meaning = std::move(meaning)](int64_t layer) {
            if (layer >= std::ssize(entries))
              list.reject(formatted("there is no entry for layer {}", layer));
            return meaning(layer, entries[layer]);
          },
          std::ssize(entries)};
}

// DeepSeek-V4 has the ratios 0, 4 and 128, and V4.1 has 0, 1 and 2.
LayerRule by_compression(const ModelConfig& config) {
  std::set<int64_t> sources;
  for (const JsonNode& layer : items_of(config.find("index_source_layer_ids"))) {
    sources.insert(integer_in(layer, 0, kMaxLayers - 1));
  }
  return by_entry(config["compress_ratios"], [sources](int64_t layer, const JsonNode& entry) {
    const int64_t ratio = entry.integer();
    if (ratio == 0 || ratio == 128) return kNone;
    if (ratio != 1 && ratio != 2 && ratio != 4) entry.refuse("0, 1, 2, 4 or 128");
    return ratio == 4 || sources.contains(layer) ? kOwn : kReused;
  });
}

bool is_longcat(const ModelConfig& config) {
  const auto names_it = [&](const char* key) {
    return std::ranges::any_of(items_of(config.find(key)), [](const JsonNode& name) {
      return lower_case(name.scalar_text()).starts_with("longcat");
    });
  };
  return names_it("architectures") || names_it("model_type") ||
         (config.find("cli_factor") && config.find("num_layers"));
}

// The number counts for more than a list's length: people cut a model down by lowering it alone.
int64_t attention_layers(const ModelConfig& config, int64_t listed) {
  const int64_t hidden = count_or(config, "num_hidden_layers", 0);
  const int64_t layers = hidden > 0 ? hidden : count_or(config, "num_layers", 0);
  if (layers == 0) return std::max<int64_t>(listed, 1);
  // Each of LongCat's layers has two attentions, and Transformers saves their sum beside it.
  return is_longcat(config) && layers != 2 * count_or(config, "num_layers", 0) ? 2 * layers
                                                                               : layers;
}

}  // namespace

LayerRule by_flags(const JsonNode& flags) {
  return by_entry(flags,
                  [](int64_t, const JsonNode& flag) { return flag.integer() != 0 ? kOwn : kNone; });
}

// A config may have several of these keys. They count in this order, as they do in SGLang.
LayerRule by_indexer_keys(const ModelConfig& config) {
  if (!items_of(config.find("compress_ratios")).empty()) return by_compression(config);
  if (const auto types = config.find("indexer_types")) return by_indexer_types(*types);
  if (const int64_t period = count_or(config, "cli_factor", 1); period > 1)
    return by_period(period, 0);
  if (const auto pattern = config.find("index_topk_pattern")) return by_pattern(*pattern);
  const std::optional<JsonNode> frequency = config.find("index_topk_freq");
  const int64_t period =
      frequency ? std::max<int64_t>(integer_in(*frequency, 0, kMaxLayers), 1) : 1;
  return by_period(period, period > 1 ? count_or(config, "index_skip_topk_offset", 2) - 1 : 0);
}

std::vector<Selection> selections_of(const ModelConfig& config, const LayerRule& rule) {
  const std::vector<JsonNode> types = items_of(config.find("layer_types"));
  const int64_t layers = attention_layers(config, rule.layers_listed);
  std::vector<Selection> selections;
  bool any_selects = false;
  for (int64_t layer = 0; layer < layers; ++layer) {
    const std::string type = layer < std::ssize(types) ? types[layer].scalar_text() : "";
    const bool is_sparse = type != "linear_attention" && type != "sliding_attention";
    const Selection selection = is_sparse ? rule.selection_of(layer) : kNone;
    if (selection == kReused && !any_selects) {
      config.reject(
          formatted("layer {} reuses a selection, but no layer before it makes one", layer));
    }
    any_selects |= selection == kOwn;
    selections.push_back(selection);
  }
  return selections;
}

}  // namespace jitney::core
