// A manifest of 0.1, prewarmed again, covers every call of 0.1 at every batch.
#include <jitney/ops.hpp>

#include "tests/support/cache_fixture.hpp"
#include "tests/support/fake_driver.hpp"
#include "tools/reference/gpu_array.hpp"

namespace jitney::testing {
namespace {

constexpr const char* kRequest = R"({"arch": "sm_90", "kernels": [
  {"op": "store_index_k", "params": {"dtype": "bf16", "index_dtype": "int64", "page_size": 64, "scale_format": "fp32", "rounding": "reciprocal"}},
  {"op": "gather_index_k", "params": {"page_size": 64}},
  {"op": "store_mla_fp8", "params": {"row_format": "fp32"}},
  {"op": "hisparse_load", "params": {"top_k": 8, "hot_buffer_size": 16, "item_size_bytes": 32, "layout": "linear", "queries": 1}},
  {"op": "hisparse_copy", "params": {"item_size_bytes": 48, "layout": "linear"}},
  {"op": "hisparse_transfer", "params": {"item_size_bytes": 64, "layout": "linear"}},
  {"op": "hisparse_reset"}]})";

using ManifestCoverage = CacheTest;

// Each op has a row size of its own, so that none can borrow another's kernel. The driver is the
// fake one, which runs nothing, so all tensors can share their memory.
TEST_F(ManifestCoverage, EveryCallOf01IsAHitInStrictMode) {
  fake::install({{90}});
  ASSERT_EQ(parsed(open().prewarm(kRequest))["compiled"].integer(), 7);
  const Runtime strict = open({.strict = JITNEY_SWITCH_ON});
  const core::cuda::ContextScope context(core::cuda::device(0));
  const reference::GpuArray<uint8_t> memory(4 << 20, {});
  const auto of = [&](jitney_dtype dtype, std::initializer_list<int64_t> shape) {
    return Tensor(memory.data(), gpu(), dtype, shape);
  };

  for (const int64_t n : {1, 2, 7, 12, 16, 17, 64, 257, 2048}) {
    SCOPED_TRACE(n);
    const Tensor longs = of(kInt64, {n});
    const Tensor ints = of(kInt32, {n});
    const Tensor table = of(kInt32, {n, 17});
    const Tensor long_table = of(kInt64, {n, 17});
    const Tensor lru = of(kInt16, {n, 16});
    const Tensor pool = of(kUInt8, {8, 6L * 656});
    const Tensor pages = of(kUInt8, {2, 132L * 64});
    store_index_k(strict, {0, of(kBFloat16, {n, 128}), pages, longs}, nullptr);
    gather_index_k(strict,
                   {0, pages, table, of(kInt32, {n + 1}), of(kUInt8, {n, 128}), of(kFloat32, {n})},
                   nullptr);
    store_mla_fp8(strict, {0, of(kBFloat16, {n, 512}), of(kBFloat16, {n, 64}), pool, ints},
                  nullptr);
    hisparse_load(strict,
                  {0,    table,   table, longs, ints,       table, table, lru,     long_table, pool,
                   pool, nullptr, pool,  pool,  long_table, table, ints,  nullptr, 32,         8},
                  nullptr);
    hisparse_copy(strict, {0, long_table, table, ints, nullptr, pool, pool, nullptr, nullptr, 48},
                  nullptr);
    hisparse_transfer(strict, {0, longs, longs, ints, longs, 64}, nullptr);
    hisparse_reset(strict, {0, longs, ints, table, lru}, nullptr);
  }
  EXPECT_EQ(parsed(strict.statistics())["cached"].integer(), 7);
}

}  // namespace
}  // namespace jitney::testing
