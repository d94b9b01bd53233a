// What a user stored with each release still opens, whole.
#include <filesystem>

#include <jitney/tuning.hpp>

#include "tests/support/cache_fixture.hpp"
#include "tests/support/fake_driver.hpp"

namespace jitney::testing {
namespace {

class StoredFiles : public CacheTest, public ::testing::WithParamInterface<const char*> {
 protected:
  static void SetUpTestSuite() { fake::install({{.sm_count = 16}}); }

  /// A copy, since files move with their users, and a test must not touch the originals.
  StoredFiles() {
    std::filesystem::copy(std::string(JITNEY_COMPAT_FOLDER "/") + GetParam() + "/stored", folder_,
                          std::filesystem::copy_options::recursive);
  }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ + '/' + name; }

  Runtime without_a_compiler(const std::string& cache) {
    return open({.cache_dir = cache.c_str(), .nvrtc_path = "none", .toolkit_include = "none"});
  }

  /// What prewarming would do for a manifest.
  std::vector<JsonNode> kernels_of(Runtime& runtime, const std::string& manifest) {
    const core::Json request =
        core::Json::object({{"manifests", path(manifest)}, {"arch", "sm_90"}, {"dry_run", true}});
    return parsed(runtime.prewarm(request.text()))["kernels"].items();
  }

  /// An op's entry is for one release's kernel sources, so only the user's kernels must be hits.
  void expect_every_entry(Runtime& runtime) {
    const JsonNode listed = JsonNode::read(path("entries.json"))["entries"];
    EXPECT_EQ(parsed(runtime.cache_command("verify"))["sound"].integer(), listed.items().size());
    expect_each_among(listed.items(), parsed(runtime.cache_command("ls"))["entries"].items());
    for (const char* manifest : {"manifest.json", "recording.json"}) {
      int hits = 0;
      for (const JsonNode& kernel : kernels_of(runtime, manifest)) {
        if (kernel.find("op")) continue;
        EXPECT_EQ(kernel["status"].text(), "cached") << kernel.dump();
        ++hits;
      }
      EXPECT_GT(hits, 0);
    }
    EXPECT_THAT(warnings, IsEmpty());
  }

  /// Later releases may add keys, at any depth.
  static bool includes(const JsonNode& now, const JsonNode& then) {
    if (!then.is_object() || !now.is_object()) return now.dump() == then.dump();
    return std::ranges::all_of(then.keys(), [&](const std::string& key) {
      return now.find(key) && includes(now[key], then[key]);
    });
  }

  static void expect_each_among(const std::vector<JsonNode>& then,
                                const std::vector<JsonNode>& now) {
    ASSERT_THAT(then, Not(IsEmpty()));
    for (const JsonNode& wanted : then) {
      EXPECT_TRUE(std::ranges::any_of(now, [&](const JsonNode& item) {
        return includes(item, wanted);
      })) << wanted.dump();
    }
  }

 private:
  std::string folder_ = scratch.path("stored");
};

INSTANTIATE_TEST_SUITE_P(Release, StoredFiles, ::testing::Values("0.1", "0.2", "0.3"));

TEST_P(StoredFiles, ACacheServes) {
  Runtime runtime = without_a_compiler(path("cache"));
  expect_every_entry(runtime);

  const Kernel kernel(runtime, {.source = path("scale.cu"),
                                .entry = "scale<float,4>",
                                .defines = {"OFFSET=1"},
                                .options = {"--use_fast_math"},
                                .include_paths = {path("include")},
                                .headers = {{"generated.h", "constexpr int kStride = 2;"}},
                                .arch = "sm_90"});
  const std::string cubin = contents_of(path("scale.cubin"));
  EXPECT_TRUE(std::ranges::equal(kernel.cubin(), std::as_bytes(std::span(cubin))));
  EXPECT_EQ(parsed(kernel.info())["symbol"].text(), "_Z5scaleIfLi4EEvPT_");
}

TEST_P(StoredFiles, ABundleImports) {
  Runtime runtime = without_a_compiler(cache_dir);
  const JsonNode report = parsed(runtime.cache_command("import", path("kernels.bundle")));
  EXPECT_EQ(report["damaged"].integer(), 0);
  expect_every_entry(runtime);
}

// The choice was made on such a fake GPU.
using StoredTuning = StoredFiles;
INSTANTIATE_TEST_SUITE_P(Release, StoredTuning, ::testing::Values("0.3"));

TEST_P(StoredTuning, AChoiceAndTheTypesOfAnExternCKernelServe) {
  const Runtime runtime = without_a_compiler(path("cache"));
  const KernelFamily family(runtime,
                            {.source = path("fill.cu"), .entry = "fill<{N}>", .device = gpu(0)});
  const TunedFamily tuned(family, {.parameters = {"N"}, .candidates = {{1}, {2}}, .sizes = {"n"}});
  EXPECT_EQ(tuned.find({4}).value().index, 1);
  EXPECT_EQ(parsed(tuned.report({4}))["candidates"].items()[0]["microseconds"].number(), 20);

  const Kernel kernel(runtime, {.source = path("fill.cu"), .entry = "set", .device = gpu(0)});
  const jitney_type* types = nullptr;
  std::size_t count = 0;
  check(jitney_kernel_parameters(kernel.get(), &types, &count));
  EXPECT_EQ(types[1].dtype.code, JITNEY_DTYPE_FLOAT);
}

TEST_P(StoredFiles, AManifestAndARecordingNameTheSameKernels) {
  Runtime runtime = open();
  for (const std::string name : {"manifest", "recording"}) {
    expect_each_among(JsonNode::read(path(name + "_kernels.json")).items(),
                      kernels_of(runtime, name + ".json"));
  }
}

TEST_P(StoredFiles, ARecordingGrowsAndLosesNothing) {
  const std::string recording = path("recording.json");
  const std::vector<JsonNode> before = JsonNode::read(recording)["kernels"].items();
  status_of(open({.record_path = recording.c_str()}), scale_kernel());
  const std::vector<JsonNode> after = JsonNode::read(recording)["kernels"].items();
  EXPECT_EQ(after.size(), before.size() + 1);
  expect_each_among(before, after);
}

}  // namespace
}  // namespace jitney::testing
