#include "runtime/jit/compiler.hpp"

#include <algorithm>
#include <tuple>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/compile/nvrtc.hpp"
#include "runtime/jit/symbols.hpp"
#include "runtime/os/process.hpp"
#include "runtime/os/profiler.hpp"
#include "runtime/os/stopwatch.hpp"

namespace jitney::core {
namespace {

constexpr int kOldestFamily = 100;

bool serves(Target target, const WantedTarget& wanted) {
  return wanted.exact ? target == wanted.target : target.runs_on(wanted.target.capability);
}

// The wanted target, or for a GPU that is newer than the compiler the closest one that it runs.
std::optional<Target> target_to_compile(const Release& release, const WantedTarget& wanted) {
  std::optional<Target> best;
  for (const int capability : release.capabilities) {
    if (const Target target{capability, wanted.target.suffix}; serves(target, wanted))
      best = target;
  }
  return best;
}

// Those that a process takes rather than compile: its GPU's, and those for its GPU's family.
std::vector<Target> targets_as_good_as(const WantedTarget& wanted) {
  if (wanted.exact) return {wanted.target};
  const int own = wanted.target.capability;
  std::vector<Target> targets{{own}, {own, 'a'}};
  for (Target family{own, 'f'}; family.capability >= kOldestFamily && family.runs_on(own);
       --family.capability) {
    targets.push_back(family);
  }
  return targets;
}

// Releases before 0.3 stored no signatures. Such an entry serves only where none can be compiled.
bool lacks_types(const Request& request, const Entry& entry) {
  return request.program.has_signatures && entry.signatures().empty() &&
         !std::ranges::all_of(split(entry.symbol, " "), tells_every_type);
}

}  // namespace

std::vector<std::string> Artifact::symbols() const {
  return split(entry.symbol, " ");
}

std::vector<std::string> Artifact::signatures() const {
  std::vector<std::string> stored = entry.signatures();
  return stored.size() == symbols().size() ? stored : symbols();
}

Compiler::Compiler(Settings settings, Log& log)
    : settings_(std::move(settings)), log_(log), cache_(settings_.cache, log) {}

NvrtcFile Compiler::nvrtc_file(int driver_version) {
  return remembered_once_found(nvrtc_files_, driver_version,
                               [&] { return find_nvrtc(settings_.nvrtc, driver_version); });
}

const Toolkit& Compiler::toolkit(const NvrtcFile& nvrtc) {
  return remembered(toolkits_, nvrtc.path,
                    [&] { return find_toolkit(settings_.toolkit, nvrtc.path); });
}

Nvcc Compiler::nvcc() {
  return remembered_once_found(nvccs_, settings_.nvcc, [&] { return Nvcc::find(settings_.nvcc); });
}

std::unique_ptr<Route> Compiler::route_of(const Request& request) {
  if (settings_.strict) return nullptr;
  if (request.program.compiler == CompilerKind::nvcc) return nvcc_route(request, nvcc());
  const NvrtcFile& file = nvrtc_file(request.wanted.driver_version);
  return nvrtc_route(request, file,
                     request.sources->headers().uses_toolkit ? &toolkit(file) : nullptr);
}

std::optional<Entry> Compiler::find_own(const Request& request, const Route& route, Target target) {
  for (const EntryKey& key : route.keys(target, cache_)) {
    std::optional<Entry> entry = cache_.find(key);
    if (entry && driver_loads(request.wanted.driver_version, entry->nvrtc_version) &&
        route.would_make(*entry) && !lacks_types(request, *entry)) {
      return entry;
    }
  }
  return std::nullopt;
}

std::optional<Entry> Compiler::find_own(const Request& request, const Route& route) {
  for (const Target target : targets_as_good_as(request.wanted)) {
    if (std::optional<Entry> entry = find_own(request, route, target)) return entry;
  }
  return std::nullopt;
}

// The closest target wins, then known types, then the newest compiler, then the latest compile.
std::optional<Entry> Compiler::find_any(const Request& request) {
  const auto rank = [&](const Entry& entry) {
    return std::tuple(entry.key.target.capability, !lacks_types(request, entry),
                      entry.nvrtc_version, entry.created);
  };
  std::optional<Entry> best;
  for (const EntryKey& key : cache_.keys_of(request.fingerprint)) {
    if (!serves(key.target, request.wanted)) continue;
    std::optional<Entry> entry = cache_.find(key);
    if (!entry || !driver_loads(request.wanted.driver_version, entry->nvrtc_version)) continue;
    if (!has_the_files_of(request, *entry)) continue;
    if (!best || rank(*best) < rank(*entry)) best = std::move(entry);
  }
  return best;
}

std::optional<Artifact> Compiler::find(const Request& request) {
  const Stopwatch stopwatch;
  const std::unique_ptr<Route> route = route_of(request);
  std::optional<Entry> entry =
      route && route->absence().empty() ? find_own(request, *route) : find_any(request);
  if (!entry) return std::nullopt;
  return Artifact{.entry = *std::move(entry), .milliseconds = stopwatch.milliseconds()};
}

Artifact Compiler::obtain(const Request& request) {
  const Stopwatch stopwatch;
  Artifact artifact = find_or_compile(request);
  artifact.milliseconds = stopwatch.milliseconds();
  return artifact;
}

bool Compiler::is_current(const Request& request, const Entry& entry) {
  const std::unique_ptr<Route> route = route_of(request);
  return route && route->absence().empty() ? route->would_make(entry)
                                           : has_the_files_of(request, entry);
}

void Compiler::warm_up(const Request& request) {
  if (settings_.strict || request.program.compiler != CompilerKind::nvrtc) return;
  const NvrtcFile& file = nvrtc_file(request.wanted.driver_version);
  if (file.path.empty()) return;
  try {
    const Nvrtc& nvrtc = Nvrtc::open(file.path);
    if (const std::optional<Target> target = target_to_compile(nvrtc.release(), request.wanted))
      nvrtc.warm_up(*target);
  } catch (const Error&) {
    return;  // obtain() will meet the same trouble, and report it
  }
}

Artifact Compiler::find_or_compile(const Request& request) {
  const WantedTarget& wanted = request.wanted;
  if (request.spec.op != nullptr && wanted.target.capability < kOldestCapability) {
    fail(JITNEY_ERROR_COMPILE, "{} needs sm_{} or later, and the target is {}", request.spec.name(),
         kOldestCapability, wanted.target.name());
  }
  const auto without_compiling = [&](const std::string& reason) {
    return serve_without_compiling(request, JITNEY_ERROR_NOT_CACHED, reason);
  };
  const std::unique_ptr<Route> route = route_of(request);
  if (!route) return without_compiling("strict mode forbids compiling");
  if (!route->absence().empty()) return without_compiling(route->absence());
  if (std::optional<Entry> entry = find_own(request, *route)) return {*std::move(entry)};

  Release release;
  try {
    release = route->open();
  } catch (const Error& error) {
    return without_compiling(error.what());
  }
  const std::string compiler =
      formatted("{} {}", name_of(request.program.compiler), cuda_version_text(release.version));
  if (!driver_loads(wanted.driver_version, release.version)) {
    return serve_without_compiling(
        request, JITNEY_ERROR_UNAVAILABLE,
        formatted("the driver, which supports CUDA {}, cannot load what {} compiles",
                  cuda_version_text(wanted.driver_version), compiler));
  }
  const std::optional<Target> target = target_to_compile(release, wanted);
  if (!target) {
    return serve_without_compiling(
        request, JITNEY_ERROR_UNAVAILABLE,
        formatted("{} compiles only for {}", compiler,
                  one_of(release.capabilities, [](int known) { return Target{known}.name(); })));
  }
  try {
    return compile_once(request, *route, *target, release.version);
  } catch (const Error& error) {
    const std::string missing = route->missing_headers();
    if (missing.empty()) throw;
    // PyTorch brings an NVRTC, but not always the headers that a prewarmed entry was made with.
    if (std::optional<Entry> entry = find_any(request)) return {*std::move(entry)};
    if (!lacks_a_header(error.what())) throw;
    fail(error.status(), "{}\n{}", error.what(), missing);
  }
}

Artifact Compiler::compile_once(const Request& request, const Route& route, Target target,
                                int version) {
  std::optional<Entry> theirs;
  const auto has_appeared = [&] { return theirs || (theirs = find_own(request, route, target)); };
  const FileLock lock = cache_.lock({request.fingerprint, target, route.toolchain()}, has_appeared);
  if (has_appeared()) return {*std::move(theirs)};
  if (lock.timed_out()) {
    log_.warn_once("lock",
                   formatted("another process has been compiling {} for over {} ms, so this "
                             "one compiles it too",
                             request.spec.name(), settings_.cache.lock_timeout.count()));
  }

  const ProfilerRange range(("compile " + request.spec.name()).c_str());
  auto [compilation, toolchain, later_fields, outdated] = route.compile(target);
  Artifact artifact{.entry = {{request.fingerprint, target, toolchain},
                              version,
                              static_cast<uint64_t>(nanoseconds_since_1970()),
                              request.spec.name(),
                              joined(compilation.symbols, " "),
                              std::move(compilation.log),
                              std::move(compilation.cubin),
                              std::move(later_fields)},
                    .compiled = true,
                    .outdated = outdated};
  try {
    if (artifact.outdated)
      fail(JITNEY_ERROR_IO, "a header changed, or the source, before the compile had ended");
    cache_.store(artifact.entry);
  } catch (const Error& error) {
    artifact.why_not_stored = error.what();
  }
  return artifact;
}

Artifact Compiler::serve_without_compiling(const Request& request, jitney_status status,
                                           const std::string& reason) {
  if (std::optional<Entry> entry = find_any(request)) return {*std::move(entry)};

  const WantedTarget& wanted = request.wanted;
  const char* compiler = name_of(request.program.compiler);
  std::string message =
      formatted("{} is not cached for {}{}, and {}.", request.spec.name(), wanted.target.name(),
                request.spec.line_info ? " with JITNEY_LINEINFO=1" : "", reason);
  for (const EntryKey& key : cache_.keys_of(request.fingerprint)) {
    const std::optional<Entry> entry = cache_.find(key);
    if (!entry || !has_the_files_of(request, *entry)) continue;
    message += formatted(" The cache has it for {} from {} {}", key.target.name(), compiler,
                         cuda_version_text(entry->nvrtc_version));
    message += serves(key.target, wanted) ? formatted(", which a driver for CUDA {} cannot load.",
                                                      cuda_version_text(wanted.driver_version))
                                          : ".";
  }
  for (const CacheFolder& folder : cache_.folders()) {
    if (const std::string trouble = folder.trouble_with(request.fingerprint); !trouble.empty()) {
      message += formatted(" It may be in {}, but jitney {}.", folder.root(), trouble);
    }
  }
  if (status == JITNEY_ERROR_UNAVAILABLE) {
    fail(status, "{} {} chooses another {}.", message,
         request.program.compiler == CompilerKind::nvcc ? "JITNEY_NVCC" : "JITNEY_NVRTC", compiler);
  }
  constexpr std::size_t kLongestItemShown = 2000;
  const std::string item = Json::object(request.spec.manifest_item()).text();
  fail(status, "{} Run `jitney prewarm MANIFEST --arch {}` with {}", message, wanted.target.name(),
       item.size() <= kLongestItemShown ? formatted("the manifest {{\"kernels\": [{}]}}", item)
                                        : "the manifest that JITNEY_RECORD=FILE writes");
}

}  // namespace jitney::core
