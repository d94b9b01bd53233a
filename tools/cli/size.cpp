// `jitney size`: how many requests fit on a GPU, with and without offloading.
#include <algorithm>
#include <memory>

#include <jitney/kv_cache.hpp>

#include "kernels/device/formats.cuh"
#include "runtime/base/arithmetic.hpp"
#include "runtime/base/error.hpp"
#include "runtime/json/json.hpp"
#include "tools/cli/commands.hpp"

namespace jitney::cli {
namespace {

using core::Json;
using core::JsonNode;

constexpr int64_t kPageTokens = 64;

struct Arguments {
  std::string model;
  std::string gpu_memory;
  int64_t context = 0;
  std::string dtype = "fp8";
  int64_t hot_buffer_size = 0;
  int64_t queries = 0;
  bool json = false;
};

/// Of the layers that have a selection.
struct TokenCost {
  TokenCost(const JsonNode& model, bool bf16) : entries_for_a_key(model["index_kpool"].integer()) {
    const std::vector<JsonNode> widths = model["row_bytes"].items();
    const std::vector<JsonNode> has_selection = model["has_selection"].items();
    const std::vector<JsonNode> reuses = model["reuses_selection"].items();
    for (std::size_t layer = 0; layer < reuses.size(); ++layer) {
      if (!has_selection[layer].boolean()) continue;
      ++layers;
      row_bytes += (bf16 ? widths.back() : widths.front()).integer();
      key_bytes += reuses[layer].boolean() ? 0 : kernels::kIndexTokenBytes;
      if (const auto ratios = model.find("compress_ratios"))
        tokens_in_an_entry = std::max<int64_t>(ratios->items().at(layer).integer(), 1);
    }
  }

  int64_t layers = 0;
  int64_t row_bytes = 0;
  int64_t key_bytes = 0;
  int64_t tokens_in_an_entry = 1;
  int64_t entries_for_a_key;
};

// A cache that the library refuses, for having too many rows, does not fit either.
int64_t most_requests(jitney_kv_cache_options options, int64_t other_bytes, int64_t memory) {
  const auto fits = [&](int64_t requests) {
    options.max_requests = requests;
    try {
      return KvCache::sizes(options).gpu_bytes + requests * other_bytes <= memory;
    } catch (const ArgumentError&) {
      return false;
    }
  };
  int64_t requests = 0;
  for (int64_t step = 1 << 30; step > 0; step /= 2) requests += fits(requests + step) ? step : 0;
  return requests;
}

int run(const Arguments& arguments) {
  const auto memory = static_cast<int64_t>(
      std::min<uint64_t>(core::parse_byte_size(arguments.gpu_memory, "--gpu-memory"), INT64_MAX));
  const std::string dtype = core::lower_case(arguments.dtype);
  if (dtype != "fp8" && dtype != "bf16")
    core::refuse("--dtype: expected fp8 or bf16, got {}", dtype);
  expect_count("--context", arguments.context, INT32_MAX);
  const TokenCost cost(JsonNode::parse(read_model(arguments.model), arguments.model),
                       dtype == "bf16");
  const int64_t entries = core::ceil_div(arguments.context, cost.tokens_in_an_entry);

  jitney_kv_cache_options options{
      .config = arguments.model.c_str(),
      .max_requests = 1,
      .max_length = entries,
      .queries = arguments.queries,
      .hot_buffer_size = arguments.hot_buffer_size,
      .index_keys = cost.entries_for_a_key == 1 ? JITNEY_KV_KEYS : JITNEY_KV_KEYS_NONE,
      .dtype = dtype == "bf16" ? JITNEY_KV_BF16 : JITNEY_KV_FP8};
  KvCache::sizes(options);  // which refuses what no number of requests would mend
  const int64_t rows = core::round_up(entries, kPageTokens);
  const int64_t keys = rows / cost.entries_for_a_key * cost.key_bytes;
  const int64_t resident = memory / (rows * cost.row_bytes + keys);
  options.max_requests = most_requests(options, options.index_keys != 0 ? 0 : keys, memory);
  const int64_t host_bytes = options.max_requests > 0 ? KvCache::sizes(options).host_bytes : 0;

  if (arguments.json) {
    print("{}\n", Json::object({{"resident", resident},
                                {"offloaded", options.max_requests},
                                {"host_bytes", host_bytes}})
                      .text());
    return kDone;
  }
  print("Requests of {} tokens that fit in {}, with their index keys:\n", arguments.context,
        core::byte_size_text(memory));
  print("  resident  {:>7}\n  offloaded {:>7}, with {} of pinned host memory\n", resident,
        options.max_requests, core::byte_size_text(host_bytes));
  print("That counts the {} layers that have a selection, and a max_length of {}.\n", cost.layers,
        entries);
  return kDone;
}

}  // namespace

Command size_command() {
  const auto given = std::make_shared<Arguments>();
  return {
      .name = "size",
      .summary = "Say how many requests fit on a GPU, resident and offloaded",
      .options = {{"--model", "A config.json, or its folder", &given->model, true},
                  {"--gpu-memory", "What the KV cache may take, such as 40G", &given->gpu_memory,
                   true},
                  {"--context", "The tokens of a request", &given->context, true},
                  {"--dtype", "Of the rows: fp8, the default, or bf16", &given->dtype},
                  {"--hot-buffer-size", "The fewest slots of a request", &given->hot_buffer_size},
                  {"--queries", "The tokens that a step adds to a request", &given->queries},
                  json_option(given->json)},
      .run = [given] { return run(*given); }};
}

}  // namespace jitney::cli
