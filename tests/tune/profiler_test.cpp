// What a profiler sees. NVTX takes one that is linked into the program.
#include <nvtx3/nvToolsExt.h>

#include <mutex>

#include <jitney/executor.hpp>
#include <jitney/tuning.hpp>

#include "runtime/cuda/resources.hpp"
#include "tests/support/cache_fixture.hpp"
#include "tests/support/fake_driver.hpp"

namespace jitney::testing {
namespace {

std::mutex ranges_mutex;
std::vector<std::string> ranges;
thread_local int depth = 0;

int push(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* range) {
  const std::scoped_lock lock(ranges_mutex);
  ranges.emplace_back(range->message.ascii);
  return depth++;
}

int pop(nvtxDomainHandle_t /*domain*/) {
  return --depth;
}

int attach(NvtxGetExportTableFunc_t get_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable slots = nullptr;
  unsigned count = 0;
  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &slots, &count);
  *slots[NVTX_CBID_CORE2_DomainRangePushEx] = reinterpret_cast<NvtxFunctionPointer>(push);
  *slots[NVTX_CBID_CORE2_DomainRangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
  return 1;
}

[[maybe_unused]] const bool kAttached = (InitializeInjectionNvtx2_fnptr = attach) != nullptr;

using Profiler = CacheTest;

TEST_F(Profiler, SeesCompilesLoadsTuningCapturesAndSteps) {
  fake::install({{}, {}});
  const core::cuda::ContextScope context(core::cuda::device(0));
  const core::cuda::DeviceMemory memory = core::cuda::allocate_device(4);
  const Tensor x(memory.get(), gpu(), kInt32, {1});
  const Runtime runtime = open();
  const KernelFamily family(
      runtime, {.code = "template <int N> __global__ void seen() {}", .entry = "seen<{N}>"});
  TunedFamily(family, {.parameters = {"N"}, .candidates = {{1}}})
      .launch({}, {.outputs = {x}}, nullptr, [](const Candidate&) {});
  Executor executor(runtime, {.inputs = {{"x", kInt32, {kTokens}, pad_with(0)}},
                              .buckets = {1},
                              .step = [](const Frame&) {}});
  executor.capture(nullptr);
  executor.step({.tokens = 1}, {x}, nullptr);

  const std::scoped_lock lock(ranges_mutex);
  EXPECT_THAT(ranges, ::testing::IsSupersetOf({"tune seen<{N}> on Fake GPU 0", "compile seen<1>",
                                               "load _Z4seenILi1EEvv", "capture", "step"}));
  EXPECT_EQ(depth, 0);
}

}  // namespace
}  // namespace jitney::testing
