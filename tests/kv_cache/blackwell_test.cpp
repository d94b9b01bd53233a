// The defaults that depend on the GPU, on a fake one whose kernels do nothing.
#include <jitney/kv_cache.hpp>
#include <jitney/ops.h>

#include "tests/support/cache_fixture.hpp"
#include "tests/support/fake_driver.hpp"
#include "tests/support/gpu_test.hpp"

namespace jitney::testing {
namespace {

TEST(Blackwell, ScalesArePowersOfTwoAndThoseOfKeysMustBeNamed) {
  fake::install({{.capability = 100}});
  Runtime runtime({.cache_dir = shared_cache_dir()});
  jitney_kv_cache_options options{
      .config_json = R"({"index_topk": 8, "num_hidden_layers": 1, "kv_lora_rank": 512,
                         "qk_rope_head_dim": 64})",
      .max_requests = 1,
      .max_length = 1,
      .index_keys = JITNEY_KV_KEYS,
      .device = gpu(0)};
  EXPECT_REFUSED("index_keys: on sm_100, expected mxfp8", KvCache(runtime, options, nullptr));

  options.index_keys = JITNEY_KV_KEYS_FP32;
  for (const int32_t format : {int32_t{JITNEY_KV_SCALE_DEFAULT}, int32_t{JITNEY_SCALE_UE8M0}}) {
    options.scale_format = format;  // an op's constant is an easy slip
    const KvCache cache(runtime, options, nullptr);
    EXPECT_THAT(runtime.recording(), AllOf(HasSubstr("ue8m0"), Not(HasSubstr("fp32"))));
  }
  options.scale_format = JITNEY_SCALE_MXFP8;
  EXPECT_REFUSED("scale_format: expected ue8m0 or fp32", KvCache(runtime, options, nullptr));
}

}  // namespace
}  // namespace jitney::testing
