#include "runtime/prewarm/prewarm.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/jit/build.hpp"
#include "runtime/os/file.hpp"
#include "runtime/prewarm/manifest.hpp"
#include "runtime/prewarm/model.hpp"

namespace jitney::core {
namespace {

constexpr int64_t kMaxJobs = 1024;

std::vector<JsonNode> list_at(const JsonNode& request, const std::string& key) {
  const std::optional<JsonNode> list = request.find(key);
  return list ? list->items() : std::vector<JsonNode>{};
}

std::vector<int64_t> model_choice(const JsonNode& request, const std::string& key) {
  std::vector<int64_t> values;
  for (const JsonNode& value : list_at(request, key)) values.push_back(value.integer());
  if (!values.empty() && !request.find("model")) {
    refuse_argument(key, "expected only beside a model; a manifest has its own parameters");
  }
  return values;
}

std::vector<KernelSpec> kernels_of(const JsonNode& request) {
  KernelList list;
  for (const JsonNode& path : list_at(request, "manifests")) list.add_manifest(path.text());
  if (const std::optional<JsonNode> items = request.find("kernels")) list.add_items(*items, "");
  const ServingChoices choices{model_choice(request, "hot_buffer_sizes"),
                               model_choice(request, "page_sizes"),
                               model_choice(request, "queries")};
  if (const std::optional<JsonNode> path = request.find("model")) {
    const Json items = Model::read(path->text()).kernels(choices);
    for (const JsonNode& item : JsonNode::parse(items.text(), "").items()) {
      const std::string origin = formatted("{} for {}", item["op"].text(), path->text());
      list.add_items(JsonNode::parse(item.dump(), origin), "");
    }
  }

  std::set<Target> targets;
  for (const JsonNode& names : list_at(request, "arch")) {
    for (const Target target : parse_targets(names.scalar_text())) targets.insert(target);
  }
  return list.for_targets({targets.begin(), targets.end()});
}

struct Outcome {
  std::string status = "missing";
  double milliseconds = 0;
  std::string error;
  std::string path;  // of its entry
};

struct Task {
  KernelSpec kernel;  // whose target is the wanted's, until an entry is known
  WantedTarget wanted;
  std::optional<int> device;  // the GPU that the wanted comes from
  Outcome outcome;
};

// The first GPU of each capability.
std::map<int, int> ordinals_by_capability() {
  std::map<int, int> ordinals;
  for (int ordinal = 0; ordinal < cuda::device_count(); ++ordinal) {
    ordinals.try_emplace(cuda::device(ordinal).capability, ordinal);
  }
  if (ordinals.empty()) {
    refuse_argument("arch", "there is no GPU here, so name the targets, as in --arch sm_90");
  }
  return ordinals;
}

// A kernel with no target has the goal of a launch on each GPU here, the driver's version included.
std::vector<Task> tasks_of(const std::vector<KernelSpec>& kernels) {
  KernelBudget budget;
  std::map<int, int> ordinals;  // asked for only if a kernel needs them
  std::vector<Task> tasks;
  for (const KernelSpec& kernel : kernels) {
    if (kernel.arch) {
      budget.charge(kernel);
      tasks.push_back({kernel, wanted_target_of(kernel, nullptr)});
      continue;
    }
    if (ordinals.empty()) ordinals = ordinals_by_capability();
    for (const auto& [capability, ordinal] : ordinals) {
      budget.charge(kernel);
      Task& task = tasks.emplace_back(
          Task{kernel, wanted_target_of(kernel, &cuda::device(ordinal)), ordinal});
      task.kernel.arch = task.wanted.target;
    }
  }
  return tasks;
}

// The last folder needs no look, which is all that most caches have.
std::string path_of_entry(const DiskCache& cache, const EntryKey& key) {
  std::string path;
  for (const CacheFolder& folder : cache.folders()) {
    if (path.empty() || !is_file(path)) path = folder.path_of(key);
  }
  return path;
}

void settle(BuildContext& context, Task& task, bool dry_run) {
  try {
    const Request request(task.kernel, task.wanted);
    const std::optional<Artifact> artifact =
        dry_run ? context.compiler.find(request) : context.obtain(request);
    if (!artifact) return;
    task.kernel.arch = artifact->entry.key.target;
    task.outcome.milliseconds = artifact->milliseconds;
    if (!artifact->why_not_stored.empty()) {
      fail(JITNEY_ERROR_IO, "it was not stored: {}", artifact->why_not_stored);
    }
    task.outcome.status = artifact->status();
    task.outcome.path = path_of_entry(context.compiler.cache(), artifact->entry.key);
  } catch (const std::exception& error) {
    task.outcome = {"failed", task.outcome.milliseconds, error.what()};
  }
}

// Storing one kernel may have evicted another of the same run.
void fail_the_evicted(std::vector<Task>& tasks, const CacheSettings& cache) {
  const auto compiled = [](const Task& task) { return task.outcome.status == "compiled"; };
  if (std::ranges::none_of(tasks, compiled)) return;
  for (Task& task : tasks) {
    if (task.outcome.path.empty() || is_file(task.outcome.path)) continue;
    task.outcome = {"failed", task.outcome.milliseconds,
                    "it was " + eviction_text(cache.max_bytes)};
  }
}

Json report_of(const Task& task) {
  const auto& [kernel, wanted, device, outcome] = task;
  Json::Members item = kernel.manifest_item();
  if (kernel.op == nullptr) item.emplace_back("params", Json::object(kernel.params));
  if (device) item.emplace_back("device", *device);
  item.insert(item.end(), {{"name", kernel.name()},
                           {"status", outcome.status},
                           {"milliseconds", outcome.milliseconds}});
  if (!outcome.path.empty()) item.emplace_back("path", outcome.path);
  if (!outcome.error.empty()) item.emplace_back("error", outcome.error);
  return Json::object(item);
}

// What the caller's thread shares with the workers, under the process lock. A task is its worker's
// alone from take() until it is listed as unreported.
struct Batch {
  void work() {
    while (const std::optional<std::size_t> index = take()) {
      settle(runtime->build_context(), tasks[*index], dry_run);
      const ProcessLock lock;
      unreported.push_back(*index);
      lock.notify();
    }
  }

  std::optional<std::size_t> take() {
    const ProcessLock lock;
    return started < end ? std::optional(started++) : std::nullopt;
  }

  /// Nothing once all that will ever start have been reported.
  std::optional<std::size_t> next_finished(std::size_t reported) {
    ProcessLock lock;
    lock.wait_until([&] { return !unreported.empty() || reported == end; });
    if (unreported.empty()) return std::nullopt;
    const std::size_t index = unreported.front();
    unreported.pop_front();
    return index;
  }

  void cancel() {
    const ProcessLock lock;
    end = started;
  }

  std::shared_ptr<Runtime> runtime;
  std::vector<Task> tasks;
  bool dry_run;
  std::size_t started = 0;
  std::size_t end = tasks.size();
  std::deque<std::size_t> unreported;
};

int jobs_of(const JsonNode& request, const Settings& settings) {
  const std::optional<JsonNode> given = request.find("jobs");
  const int64_t jobs = given ? given->integer() : 0;
  if (jobs < 0 || jobs > kMaxJobs)
    refuse_argument("jobs", "expected 0 to {}, got {}", kMaxJobs, jobs);
  if (jobs > 0) return static_cast<int>(jobs);
  return settings.compile_threads > 0 ? settings.compile_threads : usable_cores();
}

}  // namespace

Json prewarm(const std::shared_ptr<Runtime>& runtime, const JsonNode& request,
             const PrewarmProgress& progress) {
  request.expect_keys({"manifests", "kernels", "model", "hot_buffer_sizes", "page_sizes", "queries",
                       "arch", "jobs", "dry_run"});
  const Settings& settings = runtime->build_context().compiler.settings();
  const int jobs = jobs_of(request, settings);
  const bool dry_run = request.find("dry_run") && request["dry_run"].boolean();
  const auto batch =
      std::make_shared<Batch>(Batch{runtime, tasks_of(kernels_of(request)), dry_run});
  const std::size_t total = batch->tasks.size();

  Workers workers(jobs);
  for (std::size_t job = 0; job < std::min<std::size_t>(jobs, total); ++job) {
    workers.submit([batch] { batch->work(); });
  }
  std::size_t done = 0;
  while (const std::optional<std::size_t> index = batch->next_finished(done)) {
    runtime->build_context().log.deliver();
    if (!progress(++done, total, report_of(batch->tasks[*index]))) batch->cancel();
  }
  fail_the_evicted(batch->tasks, settings.cache);

  std::map<std::string, std::size_t> counts;
  std::vector<Json> kernels;
  for (const Task& task : batch->tasks) {
    ++counts[task.outcome.status];
    kernels.push_back(report_of(task));
  }
  return Json::object({{"compiled", counts["compiled"]},
                       {"cached", counts["cached"]},
                       {"failed", counts["failed"]},
                       {"missing", counts["missing"]},
                       {"jobs", jobs},
                       {"kernels", Json::lines(kernels)}});
}

}  // namespace jitney::core
