// What a process pays before its first launch, and what prewarming costs. Each figure has a cache
// of its own, under TMPDIR.
#include <filesystem>
#include <fstream>

#include <jitney/kernel.hpp>

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/cuda/function.hpp"
#include "runtime/json/json.hpp"
#include "runtime/os/allowance.hpp"
#include "runtime/os/program_run.hpp"
#include "runtime/os/temporary_folder.hpp"
#include "tools/bench/sections.hpp"
#include "tools/reference/timing.hpp"
#include "tools/reference/workload.hpp"

namespace jitney::bench {
namespace {

using core::formatted;
using core::Json;
using core::JsonNode;
using core::TemporaryFolder;
using reference::host_microseconds;
using reference::median;

constexpr int kSamples = 9;

std::string target() {
  return std::to_string(core::cuda::device_count() > 0 ? core::cuda::device(0).capability : 90);
}

Json counting_from(int first, int count) {
  return Json::list_of(reference::counting(count, first));
}

Json swap_in_params(const Json& hot_buffer_size) {
  return Json::object(
      {{"top_k", 2048}, {"hot_buffer_size", hot_buffer_size}, {"item_size_bytes", 656}});
}

Json swap_in_kernels(int count) {
  return Json::object(
      {{"op", "hisparse_load"}, {"params", swap_in_params(counting_from(4096, count))}});
}

Json user_kernels(const std::string& preamble, int count) {
  return Json::object(
      {{"code", preamble + "template <int N> __global__ void k(int* x) { *x = N; }"},
       {"entry", "k<{N}>"},
       {"params", Json::object({{"N", counting_from(0, count)}})}});
}

Json cccl_kernels(int count) {
  return user_kernels("#include <cuda/std/array>\n#include <cooperative_groups.h>\n", count);
}

KernelOptions swap_in_kernel(int variant, const std::string& arch) {
  return {.op = "hisparse_load", .op_params = swap_in_params(4096 + variant).text(), .arch = arch};
}

Runtime runtime_on(const std::string& cache_dir, int32_t strict = JITNEY_SWITCH_OFF) {
  return Runtime({.cache_dir = cache_dir.c_str(),
                  .cache_layers = "none",
                  .record_path = "none",
                  .strict = strict});
}

/// From asking for the kernel until it is ready.
double milliseconds_for(const Runtime& runtime, const KernelOptions& options, const char* status) {
  std::optional<Kernel> kernel;
  const double microseconds = host_microseconds([&] { kernel.emplace(runtime, options).wait(); });
  if (JsonNode::parse(kernel->info(), "info")["status"].text() != status) {
    core::fail(JITNEY_ERROR_INTERNAL, "{} was expected to be {}", options.op, status);
  }
  return microseconds / 1e3;
}

template <class Measure>
double median_of(Measure measure) {
  std::vector<double> samples(kSamples);
  for (int sample = 0; sample < kSamples; ++sample) samples[sample] = measure(sample);
  return median(samples);
}

core::ProgramRun start_prewarm(const TemporaryFolder& cache, const Json& kernels, int jobs) {
  const std::string manifest =
      cache.write("manifest.json", Json::object({{"kernels", kernels}}).text());
  return core::ProgramRun({"/proc/self/exe", "prewarm", manifest, "--cache-dir", cache.root(),
                           "--arch", target(), "-j", std::to_string(jobs)},
                          {"JITNEY_STRICT=0", "JITNEY_CACHE_LAYERS=", "JITNEY_CACHE_MAX_SIZE=",
                           "JITNEY_COMPILE_THREADS="});
}

/// The seconds that `jitney prewarm` takes, from its start to its exit.
double prewarm(const TemporaryFolder& cache, const Json& kernels, int jobs) {
  core::ProgramRun::Result result;
  const double microseconds =
      host_microseconds([&] { result = start_prewarm(cache, kernels, jobs).wait(); });
  if (result.exit_code != 0) core::fail(JITNEY_ERROR_COMPILE, "prewarm failed: {}", result.err);
  return microseconds / 1e6;
}

// Watches the process until it ends. What wait4() reports would include this process's own peak.
double peak_megabytes(const core::ProgramRun& run) {
  int64_t peak_kib = 0;
  for (bool alive = true; alive;) {
    alive = false;
    std::ifstream status(formatted("/proc/{}/status", run.pid()));
    for (std::string word; status >> word;) {
      if (int64_t kib = 0; (word == "VmHWM:" || word == "VmRSS:") && status >> kib && kib > 0) {
        peak_kib = std::max(peak_kib, kib);
        alive = true;
      }
    }
  }
  return 1024e-6 * peak_kib;
}

// A lookup opens no other entry, so links to one entry under new names fill a cache as well as any.
void pad_cache(const TemporaryFolder& cache, int entries) {
  const JsonNode listing = JsonNode::parse(runtime_on(cache.root()).cache_command("ls"), "ls");
  const std::string path = listing["entries"].items().front()["path"].text();
  for (std::size_t i = listing["entries"].items().size(); std::cmp_less(i, entries); ++i) {
    const std::string request = core::Digest::of(std::to_string(i)).hex();
    const std::string folder = cache.path("v1/" + request.substr(0, 2));
    core::make_folders(folder);
    std::filesystem::create_hard_link(
        path,
        formatted("{}/{}{}", folder, request, core::file_name_of(path).substr(request.size())));
  }
}

void hits(const Session& session) {
  const TemporaryFolder cache;
  prewarm(cache, swap_in_kernels(2 * kSamples), 0);
  pad_cache(cache, 10'000);
  const auto report = [&](const char* name, int32_t strict, const std::string& arch) {
    const Runtime runtime = runtime_on(cache.root(), strict);
    std::vector<double> samples(kSamples);
    for (int i = 0; i < kSamples; ++i)
      samples[i] = milliseconds_for(runtime, swap_in_kernel(i, arch), "cached");
    session.report(
        {name, median(samples), "ms", formatted("{:.2f} ms for a runtime's first", samples[0])});
  };
  report("hit among 10,000 entries", JITNEY_SWITCH_OFF, target());
  report("hit among 10,000 entries, strict", JITNEY_SWITCH_ON, target());
  if (core::cuda::device_count() == 0) return;
  const core::cuda::ContextScope context(core::cuda::device(0));
  report("hit, and load onto the GPU", JITNEY_SWITCH_OFF, "");

  const Runtime runtime = runtime_on(cache.root());
  const double microseconds = median_of([&](int sample) {
    const Kernel kernel(runtime, swap_in_kernel(kSamples + sample, target()));
    const std::string symbol = JsonNode::parse(kernel.info(), "info")["symbol"].text();
    return host_microseconds(
        [&] { const core::cuda::Function loaded(core::cuda::device(0), kernel.cubin(), symbol); });
  });
  session.report({"the driver's own part of a load", microseconds / 1e3, "ms"});
}

void cold_compiles(const Session& session) {
  const KernelOptions store{.op = "store_index_k",
                            .op_params = R"({"dtype": "bf16", "index_dtype": "int64"})",
                            .arch = target()};
  for (const KernelOptions& kernel : {swap_in_kernel(0, target()), store}) {
    const double milliseconds = median_of([&](int /*sample*/) {
      const TemporaryFolder cache;
      return milliseconds_for(runtime_on(cache.root()), kernel, "compiled");
    });
    session.report({"cold compile, " + kernel.op, milliseconds, "ms", "with NVRTC open"});
  }
}

void warm_prewarm(const Session& session) {
  const TemporaryFolder cache;
  const Json kernels = user_kernels("", 1000);
  prewarm(cache, kernels, 0);
  const double seconds = median_of([&](int /*sample*/) { return prewarm(cache, kernels, 0); });
  session.report(
      {"warm prewarm of 1,000 kernels", 1e3 * seconds, "ms",
       formatted("{:.0f} MB at its peak", peak_megabytes(start_prewarm(cache, kernels, 0)))});
}

void cold_prewarm(const Session& session, const char* name, Json (*kernels)(int), int per_core) {
  const auto rate = [&](int jobs) {
    return per_core * jobs / prewarm(TemporaryFolder(), kernels(per_core * jobs), jobs);
  };
  const int cores = core::Allowance::of_this_process().compiles();
  const double on_one = rate(1);
  const double on_all = rate(cores);
  session.report({formatted("cold prewarm of {} on {} cores", name, cores), on_all, "1/s",
                  formatted("{:.1f} times one core", on_all / on_one)});
}

}  // namespace

void start_up(const Session& session) {
  hits(session);
  cold_compiles(session);
}

void prewarming(const Session& session) {
  warm_prewarm(session);
  cold_prewarm(session, "hisparse_load", swap_in_kernels, 8);
  cold_prewarm(session, "CCCL kernels", cccl_kernels, 2);
}

}  // namespace jitney::bench
