#include "runtime/model/layers.hpp"

#include <algorithm>
#include <set>

#include "runtime/base/text.hpp"

namespace jitney::core {
namespace {

using enum Selection;

constexpr std::string_view kFullTypes[] = {"full_attention", "attention"};
constexpr std::string_view kSparseTypes[] = {"indexed_attention",
                                             "deepseek_sparse_attention",
                                             "compressed_sparse_attention",
                                             "qwen_sparse_attention",
                                             "minimax_m3_sparse",
                                             "sparse_attention",
                                             "sparse"};
constexpr std::string_view kTypesWithoutSelection[] = {"linear_attention",
                                                       "sliding_attention",
                                                       "chunked_attention",
                                                       "heavily_compressed_attention",
                                                       "mamba",
                                                       "conv"};

std::string name_of(const JsonNode& node) {
  return lower_case(trimmed(node.text()));
}

bool is_sparse(const JsonNode& type, const LayerRule& rule) {
  const std::string name = name_of(type);
  if (std::ranges::count(kFullTypes, name) > 0) return !rule.full_attention_is_dense;
  if (std::ranges::count(kSparseTypes, name) > 0) return true;
  if (std::ranges::count(kTypesWithoutSelection, name) > 0) return false;
  type.refuse("a known type of layer, such as indexed_attention or linear_attention");
}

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

Selection full_or_shared(std::string_view word, const JsonNode& place) {
  const std::string name = lower_case(trimmed(word));
  if (name != "full" && name != "shared") place.refuse("full or shared");
  return name == "full" ? kOwn : kReused;
}

LayerRule by_indexer_types(const JsonNode& types) {
  std::vector<Selection> listed;
  for (const JsonNode& type : types.items()) listed.push_back(full_or_shared(type.text(), type));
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

// For a list that must have an entry for each layer. Those of draft layers may follow.
LayerRule by_entry(const JsonNode& list, const std::vector<JsonNode>& entries,
                   std::function<Selection(int64_t, const JsonNode&)> meaning) {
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
  const JsonNode list =
      config.find("compress_ratios") ? config["compress_ratios"] : config["layer_types"];
  return by_entry(list, compress_ratios_of(config),
                  [sources](int64_t layer, const JsonNode& entry) {
                    const int64_t ratio = entry.integer();
                    if (ratio == 0 || ratio == 128) return kNone;
                    if (ratio != 1 && ratio != 2 && ratio != 4) entry.refuse("0, 1, 2, 4 or 128");
                    return ratio == 4 || sources.contains(layer) ? kOwn : kReused;
                  });
}

bool is_longcat(const ModelConfig& config) {
  return config.is_named("longcat") || (config.find("cli_factor") && config.find("num_layers"));
}

// The number counts for more than a list's length: people cut a model down by lowering it alone.
int64_t attention_layers(const ModelConfig& config, int64_t listed) {
  const int64_t hidden = count_or(config, "num_hidden_layers", count_or(config, "n_layers", 0));
  const int64_t layers = hidden > 0 ? hidden : count_or(config, "num_layers", 0);
  if (layers == 0) return std::max<int64_t>(listed, 1);
  // Each of LongCat's layers has two attentions, and Transformers saves their sum beside it.
  return is_longcat(config) && layers != 2 * count_or(config, "num_layers", 0) ? 2 * layers
                                                                               : layers;
}

}  // namespace

LayerRule by_flags(const JsonNode& flags) {
  return by_entry(flags, flags.items(),
                  [](int64_t, const JsonNode& flag) { return flag.integer() != 0 ? kOwn : kNone; });
}

LayerRule by_layer_types(const ModelConfig& config) {
  return {[](int64_t) { return kOwn; }, std::ssize(config["layer_types"].items())};
}

LayerRule by_numbers(const JsonNode& numbers) {
  std::set<int64_t> layers;
  for (const JsonNode& number : numbers.items())
    layers.insert(integer_in(number, 1, kMaxLayers) - 1);
  return {[layers](int64_t layer) { return layers.contains(layer) ? kOwn : kNone; },
          layers.empty() ? 0 : *layers.rbegin() + 1};
}

LayerRule by_period(int64_t period, int64_t first) {
  return {[=](int64_t layer) {
    return layer <= first || (layer - first) % period == 0 ? kOwn : kReused;
  }};
}

LayerRule by_interval(int64_t interval) {
  return {[=](int64_t layer) { return (layer + 1) % interval == 0 ? kOwn : kNone; }, interval};
}

LayerRule by_sharing(const std::optional<JsonNode>& pattern) {
  std::vector<Selection> cycle;
  for (const JsonNode& words : items_of(pattern)) {
    for (const std::string& word : split(words.text(), ","))
      cycle.push_back(full_or_shared(word, words));
  }
  if (cycle.empty()) cycle.push_back(kOwn);
  return {[cycle](int64_t layer) { return cycle[layer % cycle.size()]; }, std::ssize(cycle)};
}

LayerRule without_layers(const JsonNode& numbers, LayerRule rule) {
  std::set<int64_t> layers;
  for (const JsonNode& number : numbers.items())
    layers.insert(integer_in(number, 0, kMaxLayers - 1));
  rule.selection_of = [layers, others = rule.selection_of](int64_t layer) {
    return layers.contains(layer) ? kNone : others(layer);
  };
  return rule;
}

// Transformers saves a type for each layer, and a rate for each type, in place of the list.
std::vector<JsonNode> compress_ratios_of(const ModelConfig& config) {
  if (const auto ratios = config.find("compress_ratios")) return ratios->items();
  const std::vector<JsonNode> types = items_of(config.find("layer_types"));
  const JsonNode usual = JsonNode::parse(
      R"({"sliding_attention": 0, "compressed_sparse_attention": 4, "heavily_compressed_attention": 128})",
      "");
  const std::optional<JsonNode> given = config.find("compress_rates");
  const auto compresses = [](const JsonNode& type) {
    return name_of(type).find("compressed") != std::string::npos;
  };
  if (!given && std::ranges::none_of(types, compresses)) return {};
  std::vector<JsonNode> ratios;
  for (const JsonNode& type : config["layer_types"].items()) {
    const std::string name = name_of(type);
    if (!usual.find(name)) type.refuse(one_of(usual.keys(), std::identity{}));
    ratios.push_back(given && given->find(name) ? (*given)[name] : usual[name]);
  }
  return ratios;
}

// A config may have several of these keys. They count in this order, as they do in SGLang.
LayerRule by_indexer_keys(const ModelConfig& config) {
  if (!compress_ratios_of(config).empty()) return by_compression(config);
  if (const auto types = config.find("indexer_types")) return by_indexer_types(*types);
  if (const auto sharing = config.find("index_sharing")) return by_sharing(sharing);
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
  const int64_t layers =
      attention_layers(config, std::max<int64_t>(rule.layers_listed, std::ssize(types)));
  std::vector<Selection> selections;
  bool any_selects = false;
  for (int64_t layer = 0; layer < layers; ++layer) {
    if (!types.empty() && layer >= std::ssize(types))
      config["layer_types"].reject(formatted("there is no entry for layer {}", layer));
    const Selection selection =
        types.empty() || is_sparse(types[layer], rule) ? rule.selection_of(layer) : kNone;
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
