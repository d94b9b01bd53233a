#include "runtime/kv_cache/geometry.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <set>

#include <jitney/ops.h>

#include "kernels/kv_cache/ops.hpp"
#include "runtime/base/arithmetic.hpp"
#include "runtime/base/text.hpp"

namespace jitney::core::kv {
namespace {

constexpr int64_t kUsualExtentTokens = 4096;
constexpr int64_t kMostExtentTokens = 1 << 20;
constexpr int64_t kMostRows = (int64_t{1} << 31) - 2 * kMostExtentTokens;  // all rows are int32
constexpr int64_t kMostRequests = 1 << 20;
constexpr int64_t kHostAlignment = 4096;

Model model_of(const jitney_kv_cache_options& options) {
  if ((options.config == nullptr) == (options.config_json == nullptr))
    refuse_argument("config", "expected either it or config_json");
  return options.config != nullptr ? Model::read(options.config)
                                   : Model::of(JsonNode::parse(options.config_json, "config"));
}

/// Hands out one aligned offset after another.
struct Carver {
  int64_t take(int64_t bytes) { return std::exchange(used, used + round_up(bytes, alignment)); }

  int64_t alignment;
  int64_t used = 0;
};

}  // namespace

int64_t checked(std::string_view name, int64_t value, int64_t least, int64_t most) {
  if (value < least) refuse_argument(name, "expected at least {}, got {}", least, value);
  if (value > most) refuse_argument(name, "expected at most {}, got {}", most, value);
  return value;
}

bool has_known_rows(const Model& model) {
  return !model.top_k.block_size &&
         (model.rows.layout == "dsv4" ||
          (model.rows.bytes.size() == 2 && std::ranges::search(kLinearRowBytes, model.rows.bytes)));
}

Geometry::Geometry(const jitney_kv_cache_options& options) {
  const Model model = model_of(options);
  read_rows(model, options);
  read_layers(model, options);
  read_requests(options);
  lay_out_host();
  fit_slots(checked("gpu_bytes", options.gpu_bytes, 0, INT64_MAX));
}

void Geometry::read_rows(const Model& model, const jitney_kv_cache_options& options) {
  if (model.top_k.block_size)
    refuse_argument("config", "expected a model that selects tokens, got one that selects blocks");
  if (!has_known_rows(model)) {
    refuse_argument("config",
                    "expected latents of 512 values with 64 RoPE values or none, got FP8 rows of "
                    "{} bytes",
                    model.rows.bytes[0]);
  }
  const bool dsv4 = model.rows.layout == "dsv4";
  bf16 = checked_choice("dtype", options.dtype, {"fp8", "bf16"}) == JITNEY_KV_BF16;
  if (dsv4 && bf16) refuse_argument("dtype", "expected fp8 for DeepSeek-V4's layout, got bf16");
  checked_choice("index_keys", options.index_keys, {"none", "the default", "mxfp8", "fp32"});
  if (options.index_keys != 0 && model.top_k.key_pool.value_or(1) != 1)
    refuse_argument("index_keys", "expected none for a model whose tokens share index keys");

  top_k = model.top_k.tokens;
  format = {dsv4 ? JITNEY_LAYOUT_DSV4 : JITNEY_LAYOUT_LINEAR, model.rows.bytes[bf16 ? 1 : 0], 0};
  page_bytes = format.dense_pool().page_stride * (kPageRows / format.page_size);
  latent_values = dsv4 ? kernels::kDsv4LatentValues : kernels::kMlaLatentValues;
  rope_values = dsv4 ? kernels::kRopeValues : model.rows.bytes[1] / 2 - latent_values;
  model_has_ue8m0 = model.scale_format == "ue8m0";
}

// A stage's first layer may reuse an earlier stage's selection. It is then given those tokens.
void Geometry::read_layers(const Model& model, const jitney_kv_cache_options& options) {
  const std::vector<Selection> selections = model.selections();
  const int64_t all = std::ssize(selections);
  const int64_t end = checked("end_layer", or_default(options.end_layer, all), 1, all);
  const std::vector<JsonNode> ratios = compress_ratios_of(model.config);
  std::set<int64_t> kept_ratios;
  for (int64_t n = checked("first_layer", options.first_layer, 0, end - 1); n < end; ++n) {
    if (selections[n] == Selection::kNone) continue;
    const bool has_indexer = selections[n] == Selection::kOwn;
    if (has_indexer || groups.empty()) groups.push_back({.first = layer_count()});
    ++groups.back().layers;
    layers.push_back(
        {n, group_count() - 1, has_indexer && options.index_keys != 0 ? key_pools++ : -1});
    if (n < std::ssize(ratios)) kept_ratios.insert(ratios[n].integer());
  }
  if (layers.empty())
    refuse_argument("config", "expected a layer that has a selection among these, got none");
  if (kept_ratios.size() > 1) {
    refuse_argument("config", "expected layers of one length, got the compress_ratios {} and {}",
                    *kept_ratios.begin(), *kept_ratios.rbegin());
  }
  compressed = !kept_ratios.empty() && *kept_ratios.begin() > 1;
}

void Geometry::read_requests(const jitney_kv_cache_options& options) {
  queries = checked("queries", or_default(options.queries, 1), 1,
                    std::min(kQueriesParam.max, kMostSlots / top_k));
  check_resolver_sizes(kv_resolver_sizes(top_k, queries));
  const int64_t usual_slots = std::clamp<int64_t>(options.max_length, columns(),
                                                  std::min<int64_t>(columns() + top_k, kMostSlots));
  const int64_t least_slots = checked(
      "hot_buffer_size", or_default(options.hot_buffer_size, usual_slots), columns(), kMostSlots);
  least_pages = ceil_div<int64_t>(least_slots, kPageRows);
  max_requests = checked("max_requests", options.max_requests, 1,
                         std::min(kMostRequests, kMostRows / (least_pages * kPageRows + queries)));
  max_length = checked("max_length", options.max_length, 1, kMostRows);
  most_pages = std::clamp<int64_t>(ceil_div<int64_t>(max_length, kPageRows), least_pages,
                                   kMostSlots / kPageRows);

  const int64_t extent = or_default(options.extent_tokens, kUsualExtentTokens);
  if (!std::has_single_bit<uint64_t>(
          checked("extent_tokens", extent, kPageRows, kMostExtentTokens)))
    refuse_argument("extent_tokens", "expected a power of two, got {}", extent);
  extent_bits = std::countr_zero<uint64_t>(extent);
  extent_rows = std::min(extent, round_up<int64_t>(max_length, kPageRows));

  const int64_t usable = std::min(extent, max_length);
  const int64_t most = kMostRows / extent_rows * usable;
  const int64_t for_all = max_requests * extents_for(max_length) * usable;
  const int64_t host = checked("host_tokens", or_default(options.host_tokens, for_all), 1, most);
  host_extents = ceil_div(host, usable);
  if (options.index_tokens != 0 && options.index_keys == 0)
    refuse_argument("index_tokens", "expected none without index_keys");
  const int64_t keys = checked("index_tokens", or_default(options.index_tokens, host), 1, most);
  key_extents = key_pools > 0 ? ceil_div(keys, usable) : 0;
}

// Every extent has room for its index keys, so that parking never fails.
void Geometry::lay_out_host() {
  const int64_t pages = host_rows() / kPageRows;
  Carver host{kHostAlignment};
  host.take(2 * sizeof(uint64_t) * MeetParams::kWords);
  host_claims_offset = host.take(sizeof(uint64_t) * MeetParams::kMostRanks);
  for (Group& group : groups) group.host_offset = host.take(group.layers * pages * page_bytes);
  host_keys_offset = host.take(key_pools * pages * kKeyPageBytes);
  host_bytes = host.used;
}

void Geometry::lay_out_gpu() {
  constexpr int64_t kWord = sizeof(int32_t);
  const int64_t slot_entries = slot_pages * group_count() * kPageRows;
  Carver gpu{256};
  offsets.requests = gpu.take(max_requests * int64_t{sizeof(RequestState)});
  offsets.counts = gpu.take(sizeof(StepCounts));
  offsets.counters = gpu.take((group_count() + 1) * int64_t{sizeof(kernels::LoadCounters)});
  offsets.extents = gpu.take(max_requests * extents_for(max_length) * kWord);
  offsets.pages = gpu.take(max_requests * most_pages * kWord);
  offsets.key_pages =
      gpu.take(key_pools > 0 ? (max_requests + 1) * block_table_width() * kWord : 0);
  offsets.pool_table =
      gpu.take((2 * (layer_count() + key_pools) + 1) * int64_t{sizeof(kernels::Pool<kernels::u8>)});
  offsets.counting = gpu.take(kStagedRows * int64_t{sizeof(int64_t)});
  offsets.staged = gpu.take(std::min(kStagedRows, extent_rows) / kPageRows * page_bytes);
  offsets.keys = gpu.take(key_pools * key_pages() * kKeyPageBytes);
  offsets.tags = gpu.take(slot_entries * kWord);
  offsets.uses = gpu.take(slot_entries * kWord);
  offsets.rows = gpu.used;
  gpu_bytes = gpu.used + layer_count() * device_pages() * page_bytes;
}

// More slots than all requests could use would be wasted.
void Geometry::fit_slots(int64_t budget) {
  slot_pages = budget == 0 ? max_requests * least_pages : least_pages;
  lay_out_gpu();
  if (budget == 0) return;
  if (budget < gpu_bytes) {
    refuse_argument("gpu_bytes",
                    "expected at least {} for one request's slots, of which index keys take {}, "
                    "got {}",
                    gpu_bytes, offsets.tags - offsets.keys, budget);
  }
  const int64_t bytes_of_a_page =
      layer_count() * page_bytes + group_count() * int64_t{2 * sizeof(int32_t) * kPageRows};
  slot_pages =
      std::min({slot_pages + (budget - gpu_bytes) / bytes_of_a_page, max_requests * most_pages,
                (kMostRows - max_requests * queries) / kPageRows});
  lay_out_gpu();
}

int Geometry::position_of(int64_t number) const {
  const auto found = std::ranges::lower_bound(layers, number, {}, &Layer::number);
  if (found == layers.end() || found->number != number) {
    refuse_argument("layer",
                    "expected one with a selection, as only some from {} to {} have, got {}",
                    layers.front().number, layers.back().number, number);
  }
  return static_cast<int>(found - layers.begin());
}

int64_t Geometry::extents_for(int64_t tokens) const {
  return ceil_div(tokens, int64_t{1} << extent_bits);
}

int64_t Geometry::device_pages() const {
  return slot_pages + ceil_div<int64_t>(max_requests * queries, kPageRows) + 1;
}

}  // namespace jitney::core::kv
