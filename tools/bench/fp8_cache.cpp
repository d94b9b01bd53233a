// The FP8 stores and the gather. Each launch of a graph has inputs and pages of its own.
#include <algorithm>

#include <jitney/ops.hpp>

#include "runtime/base/format.hpp"
#include "tools/bench/sections.hpp"
#include "tools/bench/timing.hpp"
#include "tools/reference/workload.hpp"

namespace jitney::bench {
namespace {

using reference::GpuArray;
using reference::PoolLayout;

constexpr int64_t kPageSize = 64;
constexpr int64_t kMaxTokens = 1 << 20;
constexpr int64_t kPoolTokens = 4 * kMaxTokens;
constexpr int64_t kMaxLaunches = 128;
constexpr int64_t kMlaValues = 576;
constexpr int64_t kPositions = 1 << 16;

class Fp8Cells {
 public:
  explicit Fp8Cells(const Session& session)
      : session_(session),
        timer_(session.stream),
        ceiling_(timer_.copy_ceiling()),
        locations_(reference::scattered_rows(random_, kPoolTokens, kPageSize, kPoolTokens),
                   {session.stream}),
        inputs_(kPoolTokens * kMlaValues, {session.stream}),
        pool_(kPoolTokens * 2 * kMlaValues, {session.stream}) {
    session.report({"device copy", ceiling_, "GB/s", "read plus written"});
    constexpr int64_t kSeedValues = kMlaValues << 12;
    inputs_.write(random_.activations(kSeedValues));
    for (int64_t filled = kSeedValues; filled < inputs_.size(); filled *= 2) {
      core::cuda::copy_async(inputs_.data() + filled, inputs_.data(), 2 * filled, session.stream);
    }
  }

  void store_index_k(int64_t tokens) const {
    measure("store_index_k", tokens, 256 + 8 + 132, [&](int64_t first) {
      jitney::store_index_k(session_.runtime,
                            {.key = inputs_.tensor({tokens, 128}, {}, first * 128),
                             .index_k_with_scale = index_cache(),
                             .out_cache_loc = locations_.tensor({tokens}, {}, first)},
                            session_.stream);
    });
  }

  void store_mla_fp8(int64_t tokens, int32_t layout) const {
    const bool dsv4 = layout == JITNEY_LAYOUT_DSV4;
    const int64_t values = dsv4 ? 512 : kMlaValues;
    const PoolLayout rows = PoolLayout::kv(layout, 656);
    measure(dsv4 ? "store_mla_fp8, DSV4 layout" : "store_mla_fp8", tokens,
            2 * values + 8 + rows.row_bytes(), [&](int64_t first) {
              jitney::store_mla_fp8(
                  session_.runtime,
                  {.k_nope = inputs_.tensor({tokens, values - 64}, {values, 1}, first * values),
                   .k_rope = inputs_.tensor({tokens, 64}, {values, 1}, (first + 1) * values - 64),
                   .kv_cache = pool_.tensor({rows.pool_bytes(kPoolTokens)}),
                   .out_cache_loc = locations_.tensor({tokens}, {}, first),
                   .layout = layout},
                  session_.stream);
            });
  }

  /// A layer's whole write: through a map, to rows of 656 or 1152 bytes.
  void mapped_store(int64_t tokens, int64_t row_bytes) const {
    const bool fp8 = row_bytes == 656;
    measure(fp8 ? "store_mla_fp8, mapped" : "store_mla_bf16, mapped", tokens,
            2 * kMlaValues + 16 + row_bytes, [&](int64_t first) {
              const Tensor latent =
                  inputs_.tensor({tokens, 512}, {kMlaValues, 1}, first * kMlaValues);
              const Tensor rope =
                  inputs_.tensor({tokens, 64}, {kMlaValues, 1}, first * kMlaValues + 512);
              const Tensor rows = pool_.tensor({kPoolTokens, row_bytes});
              const Tensor places = locations_.tensor({tokens}, {}, first);
              const Tensor map = locations_.tensor();
              if (fp8) {
                jitney::store_mla_fp8(session_.runtime,
                                      {.k_nope = latent,
                                       .k_rope = rope,
                                       .kv_cache = rows,
                                       .out_cache_loc = places,
                                       .location_map = map},
                                      session_.stream);
              } else {
                jitney::store_mla_bf16(session_.runtime,
                                       {.k_nope = latent,
                                        .k_rope = rope,
                                        .kv_cache = rows,
                                        .out_cache_loc = places,
                                        .location_map = map},
                                       session_.stream);
              }
            });
  }

  void fused_stores(int64_t tokens) {
    std::vector<int32_t> in_order(tokens);
    for (int64_t i = 0; i < tokens; ++i) in_order[i] = static_cast<int32_t>(i % kPositions);
    const GpuArray<int32_t> positions(in_order, {session_.stream});
    const GpuArray<float> floats(std::vector(kPositions * 64, 0.7F), {session_.stream});
    measure("norm_rope_store_index_k", tokens, 256 + 12 + 132, [&](int64_t first) {
      norm_rope_store_index_k(session_.runtime,
                              {.key = inputs_.tensor({tokens, 128}, {}, first * 128),
                               .index_k_with_scale = index_cache(),
                               .out_cache_loc = locations_.tensor({tokens}, {}, first),
                               .weight = floats.tensor({128}),
                               .bias = floats.tensor({128}),
                               .eps = 1e-6,
                               .cos_sin_cache = floats.tensor({kPositions, 64}),
                               .positions = positions.tensor()},
                              session_.stream);
    });
    measure("norm_rope_store_mla", tokens, 1024 + 12 + 583, [&](int64_t first) {
      norm_rope_store_mla(session_.runtime,
                          {.kv = inputs_.tensor({tokens, 512}, {}, first * 512),
                           .kv_cache = pool_.tensor({PoolLayout::dsv4().pool_bytes(kPoolTokens)}),
                           .out_cache_loc = locations_.tensor({tokens}, {}, first),
                           .weight = inputs_.tensor({512}),
                           .eps = 1e-6,
                           .freqs_cis = floats.tensor({kPositions, 32, 2}),
                           .positions = positions.tensor()},
                          session_.stream);
    });
  }

  void gather_index_k(int64_t sequences, int32_t length) {
    const int64_t tokens = sequences * length;
    std::vector<int32_t> starts;
    for (int32_t i = 0; i <= sequences; ++i) starts.push_back(i * length);
    const GpuArray<int32_t> cu_seq_lens(starts, {session_.stream});
    const GpuArray<int32_t> pages(random_.permutation(kPoolTokens / kPageSize), {session_.stream});
    const GpuArray<uint8_t> keys(kPoolTokens * 128, {session_.stream});
    const GpuArray<float> scales(kPoolTokens, {session_.stream});
    measure("gather_index_k", tokens, 2 * 132, [&](int64_t first) {
      jitney::gather_index_k(
          session_.runtime,
          {.index_k_with_scale = index_cache(),
           .block_table = pages.tensor({sequences, length / kPageSize}, {}, first / kPageSize),
           .cu_seq_lens = cu_seq_lens.tensor(),
           .key_out = keys.tensor({tokens, 128}, {}, first * 128),
           .scale_out = scales.tensor({tokens}, {}, first)},
          session_.stream);
    });
  }

 private:
  [[nodiscard]] Tensor index_cache() const {
    return pool_.tensor({kPoolTokens / kPageSize, 132 * kPageSize});
  }

  void measure(std::string_view op, int64_t tokens, int64_t bytes_per_token,
               const std::function<void(int64_t first_token)>& launch) const {
    const int64_t stride = std::max(tokens, kPageSize);
    const int64_t launches = std::min(kPoolTokens / stride, kMaxLaunches);
    const double graph_time = timer_.replay([&] {
      for (int64_t i = 0; i < launches; ++i) launch(i * stride);
    });
    const double time = graph_time / static_cast<double>(launches);
    session_.report({core::formatted("{}, {} tokens", op, tokens), time, "us",
                     share_of("a device copy", ceiling_, tokens * bytes_per_token, time)});
  }

  const Session& session_;
  GpuTimer timer_;
  double ceiling_;
  reference::Random random_{1};
  GpuArray<int64_t> locations_;
  GpuArray<uint16_t> inputs_;
  GpuArray<uint8_t> pool_;
};

}  // namespace

void fp8_cache(const Session& session) {
  Fp8Cells cells(session);
  for (const int64_t tokens : {1L, 64L, 4096L, 65536L, kMaxTokens}) cells.store_index_k(tokens);
  for (const int32_t layout : {JITNEY_LAYOUT_LINEAR, JITNEY_LAYOUT_DSV4}) {
    for (const int64_t tokens : {64L, kMaxTokens}) cells.store_mla_fp8(tokens, layout);
  }
  for (const int64_t tokens : {16L, kMaxTokens}) {
    for (const int64_t row_bytes : {656, 1152}) cells.mapped_store(tokens, row_bytes);
    cells.fused_stores(tokens);
  }
  cells.gather_index_k(1, 4096);
  cells.gather_index_k(32, 32768);
}

}  // namespace jitney::bench
