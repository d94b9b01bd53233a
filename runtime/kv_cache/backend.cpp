#include "runtime/kv_cache/backend.hpp"

#include <algorithm>

#include "kernels/host/stores.hpp"
#include "kernels/kv_cache/ops.hpp"
#include "kernels/store_index_k/params.cuh"
#include "kernels/store_mla_bf16/params.cuh"
#include "kernels/store_mla_fp8/params.cuh"
#include "runtime/base/arithmetic.hpp"
#include "runtime/jit/build.hpp"
#include "runtime/jit/spec.hpp"

namespace jitney::core::kv {
namespace {

constexpr int64_t kUsualTimeoutMs = 300'000;
constexpr int64_t kMostTimeoutMs = int64_t{1} << 40;
constexpr int kFirstToDropMantissas = 100;

int ranks_of(const jitney_kv_cache_options& options) {
  checked("ranks", options.ranks, 0, MeetParams::kMostRanks);
  if (options.ranks > 1 && options.host_memory == nullptr)
    refuse_argument("host_memory", "expected the memory that the {} ranks share", options.ranks);
  return std::max(options.ranks, 1);
}

uint64_t patience_of(const jitney_kv_cache_options& options) {
  const int64_t given = checked("timeout_ms", options.timeout_ms, 0, kMostTimeoutMs);
  return or_default(given, kUsualTimeoutMs) * 1'000'000;
}

KernelChoices choices_of(const Geometry& geometry, const jitney_kv_cache_options& options,
                         const cuda::Device& device) {
  const int32_t scales = checked_choice("scale_format", options.scale_format,
                                        {"the default", "ue8m0", "mxfp8", "fp32"});
  if (scales == JITNEY_KV_KEYS_MXFP8)
    refuse_argument("scale_format", "expected ue8m0 or fp32, as mxfp8 is only for index keys");
  const bool usually_ue8m0 = geometry.model_has_ue8m0 || device.capability >= kFirstToDropMantissas;
  if (options.index_keys == JITNEY_KV_KEYS && device.capability / 10 == 10) {
    refuse_argument(
        "index_keys",
        "on sm_{}, expected mxfp8 for a DeepGEMM that takes MX scales, as vLLM's does, or "
        "else fp32",
        device.capability);
  }
  return {
      .top_k = geometry.top_k,
      .queries = geometry.queries,
      .policy = checked_choice("policy", options.policy, {"lru", "frequency"}),
      .format = geometry.format,
      .bf16 = geometry.bf16,
      .ue8m0 = scales == JITNEY_KV_SCALE_DEFAULT ? usually_ue8m0 : scales == JITNEY_KV_SCALE_UE8M0,
      .mxfp8_keys = options.index_keys == JITNEY_KV_KEYS_MXFP8};
}

// They compile side by side, and before much memory is pinned.
KernelSet loaded(KernelSet set, Runtime& runtime, const cuda::Device& device, bool index_keys) {
  std::vector<std::shared_ptr<Build>> builds;
  for (const Specialised* kernel : set.all(index_keys)) {
    builds.push_back(runtime.build({.op = kernel->op, .values = kernel->values}, &device));
    builds.back()->start(runtime.workers());
  }
  for (const Specialised* kernel : set.all(index_keys))
    runtime.op_function(*kernel->op, kernel->values, device);
  return set;
}

kernels::Route route_to(const int64_t* locations, int64_t rows) {
  return {.locations = {locations, 1, true}, .rows = rows, .direct = true};
}

}  // namespace

Tokens Tokens::slice(int64_t first, int64_t size) const {
  const auto rest = [&](kernels::Table<const kernels::u8> table) {
    if (table.data != nullptr) table.data = table[first];
    return table;
  };
  return {layer, size, rest(latents), rest(ropes), rest(keys)};
}

Backend::Backend(std::shared_ptr<Runtime> owner, const jitney_kv_cache_options& options,
                 const cuda::Device& gpu, CUstream stream)
    : runtime(std::move(owner)),
      device(gpu),
      geometry(options),
      ranks(ranks_of(options)),
      rank(static_cast<int>(checked("rank", options.rank, 0, ranks - 1))),
      patience(patience_of(options)),
      load_geometry(geometry_on(device, kv_resolver_sizes(geometry.top_k, geometry.queries))),
      kernels(loaded(KernelSet(choices_of(geometry, options, device)), *runtime, device,
                     geometry.key_pools > 0)),
      memory(geometry, options, device, stream) {}

unsigned Backend::looping_blocks(int64_t items, int64_t items_per_block) const {
  return static_cast<unsigned>(
      std::clamp<int64_t>(ceil_div(items, items_per_block), 1, device.sm_count));
}

Tokens Backend::tokens_of(const jitney_kv_tokens& given) const {
  const auto values = [&](std::string_view name, const jitney_tensor* view) {
    return tensor<const void>(name, view, {kBFloat16});
  };
  const int layer = geometry.position_of(given.layer);
  const FlatRows latents = value_rows_of(values("k_nope", given.k_nope), geometry.latent_values);
  Tokens tokens{.layer = layer, .count = latents.count, .latents = latents};
  if (geometry.rope_values != 0) {
    tokens.ropes = ropes_of(values("k_rope", given.k_rope), tokens.count);
  } else if (given.k_rope != nullptr && values("k_rope", given.k_rope).count() != 0) {
    values("k_rope", given.k_rope).refuse("none or the shape [N, 0], as the model has no RoPE");
  }
  if (given.index_key == nullptr) return tokens;

  const auto key = values("index_key", given.index_key);
  if (geometry.layers[layer].key_pool < 0)
    key.refuse(formatted("none, as the cache keeps no index keys for layer {}", given.layer));
  const FlatRows keys = value_rows_of(key, kernels::kIndexKeyValues);
  if (keys.count != tokens.count) key.refuse(formatted("{} rows, as k_nope has", tokens.count));
  tokens.keys = keys;
  return tokens;
}

void Backend::store_rows(const Tokens& tokens, const Pool& pool, const int64_t* locations,
                         int64_t rows, CUstream stream) const {
  const auto store = [&](auto params, const cuda::LaunchShape& shape) {
    params.latents = tokens.latents;
    params.ropes = tokens.ropes;
    params.tokens = tokens.count;
    params.cache = pool;
    params.route = route_to(locations, rows);
    launch(kernels.store_rows, shape, params, stream);
  };
  if (geometry.bf16) {
    store(kernels::StoreMlaBf16Params{}, store_shape("k_nope", tokens.count, kernels::kWarpSize));
  } else {
    store(kernels::StoreMlaParams{.with_rope = geometry.rope_values != 0},
          geometry.format.is_dsv4() ? store_shape<kernels::Dsv4Grid>("k_nope", tokens.count)
                                    : store_shape<kernels::MlaGrid>("k_nope", tokens.count));
  }
}

void Backend::store_keys(const Tokens& tokens, int64_t first_page, const int64_t* locations,
                         CUstream stream) const {
  const Pool& pool =
      memory.pool(memory.keys_of(Side::device, geometry.layers[tokens.layer].key_pool));
  launch(kernels.store_keys, store_shape<kernels::IndexGrid>("index_key", tokens.count),
         kernels::StoreIndexKParams{
             .keys = tokens.keys,
             .pages = {pool[first_page], kKeyPageBytes},
             .tokens = tokens.count,
             .scale_as_exponents = kernels.mxfp8_keys,
             .route = route_to(locations, (geometry.key_pages() - first_page) * kPageRows)},
         stream);
}

void Backend::meet(Call call, int32_t request, std::initializer_list<int64_t> arguments,
                   CUstream stream) const {
  meet({.call = static_cast<uint32_t>(call), .request = request}, arguments, stream);
}

void Backend::meet(std::span<StepRow> rows, CUstream stream) const {
  meet({.request = kernels::kPadding,
        .rows = rows.data(),
        .batch = static_cast<int32_t>(rows.size())},
       {}, stream);
}

void Backend::meet(MeetParams params, std::initializer_list<int64_t> arguments,
                   CUstream stream) const {
  if (ranks == 1) return;
  uint64_t hash = params.call;
  const auto add = [&](int64_t value) { hash = (hash + value + 1) * 0x9E3779B97F4A7C15; };
  for (const int64_t size : {geometry.host_bytes, geometry.extent_rows, geometry.least_pages})
    add(size);
  for (const int64_t argument : arguments) add(argument);
  add(params.request);
  params.call = static_cast<uint32_t>(hash >> 32);
  params.ledger = memory.ledger();
  params.words = memory.meeting_words(params.request == kernels::kPadding);
  params.rank = rank;
  params.ranks = ranks;
  params.patience = patience;
  launch(kernels.meet, {.block = {kernels::kWarpSize}}, params, stream);
}

}  // namespace jitney::core::kv
