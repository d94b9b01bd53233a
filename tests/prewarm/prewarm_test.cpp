// What jitney_prewarm() makes of the GPUs that are present, and of the cache's cap.
#include "runtime/base/format.hpp"
#include "tests/support/cache_fixture.hpp"
#include "tests/support/fake_driver.hpp"

namespace jitney::testing {
namespace {

using core::formatted;

class Prewarm : public CacheTest {
 protected:
  static void SetUpTestSuite() {
    fake::install({{99}, {86}, {86}});  // no NVRTC knows the first
  }

  Prewarm() { fake::set_driver_version(99'000); }

  JsonNode prewarm(const std::string& factors, const std::string& keys,
                   const jitney_runtime_options& options = {}) {
    return parsed(open(options).prewarm(formatted(
        R"({{"kernels": {{"code": "{}", "entry": "scale<int, {{N}}>", "params": {{"N": {}}}}}, {}}})",
        kScaleCode, factors, keys)));
  }

  /// "compiled sm_86 on 1" for each kernel.
  static std::vector<std::string> outcomes(const JsonNode& report) {
    std::vector<std::string> lines;
    for (const JsonNode& kernel : report["kernels"].items()) {
      lines.push_back(formatted("{} {} on {}", kernel["status"].text(), kernel["arch"].text(),
                                kernel["device"].integer()));
    }
    return lines;
  }
};

TEST_F(Prewarm, TheDefaultTargetsAreThoseThatALaunchWouldTake) {
  EXPECT_THAT(outcomes(prewarm("1", "")),
              ElementsAre("compiled sm_86 on 1", "compiled sm_90 on 0"));

  prewarm("2", R"("arch": "8.0")");
  EXPECT_THAT(outcomes(prewarm("2", R"("dry_run": true)", {.strict = JITNEY_SWITCH_ON})),
              ElementsAre("cached sm_80 on 1", "missing sm_99 on 0"));
}

TEST_F(Prewarm, OnlyTheDefaultTargetsHeedTheDriver) {
  fake::set_driver_version(11'080);  // older than any NVRTC that may be here
  EXPECT_EQ(prewarm("1", R"("arch": "8.6")")["compiled"].integer(), 1);
  EXPECT_EQ(prewarm("1", R"("dry_run": true)")["missing"].integer(), 2);
  const JsonNode report = prewarm("1", "");
  EXPECT_EQ(report["failed"].integer(), 2);
  EXPECT_THAT(report["kernels"].items().at(0)["error"].text(),
              HasSubstr("supports CUDA 11.8, cannot load what NVRTC 1"));
}

TEST_F(Prewarm, AKernelThatTheCapEvictsHasFailed) {
  const std::string keys = R"("arch": 90, "jobs": 1)";
  prewarm("1", keys);
  const JsonNode report = prewarm("[1, 2, 3]", keys, {.max_cache_bytes = 1024});
  EXPECT_EQ(report["failed"].integer(), 2);
  const std::vector<JsonNode> kernels = report["kernels"].items();
  EXPECT_THAT(kernels.at(0)["error"].text(), HasSubstr("capped at 1.0 KiB"));
  EXPECT_THAT(cache_files(), ElementsAre(kernels.at(2)["path"].text()));
}

}  // namespace
}  // namespace jitney::testing
