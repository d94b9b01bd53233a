#include "runtime/prewarm/prewarm.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/jit/build.hpp"
#include "runtime/kv_cache/kernel_set.hpp"
#include "runtime/model/kernels.hpp"
#include "runtime/os/allowance.hpp"
#include "runtime/os/file.hpp"
#include "runtime/prewarm/batch.hpp"
#include "runtime/prewarm/manifest.hpp"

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

std::vector<KernelSpec> kernels_of(const JsonNode& request, const Runtime& runtime) {
  KernelList list;
  for (const JsonNode& path : list_at(request, "manifests")) list.add_manifest(path.text());
  if (const std::optional<JsonNode> items = request.find("kernels")) list.add_items(*items, "");
  const ServingChoices choices{model_choice(request, "hot_buffer_sizes"),
                               model_choice(request, "page_sizes"),
                               model_choice(request, "queries")};
  if (const std::optional<JsonNode> path = request.find("model")) {
    const Model model = Model::read(path->text());
    const Json items = Json::list({kernels_for(model, choices), kv::kernels_for(model, choices)});
    for (const JsonNode& user : JsonNode::parse(items.text(), "").items()) {
      for (const JsonNode& item : user.items()) {
        const std::string origin = formatted("{} for {}", item["op"].text(), path->text());
        list.add_items(JsonNode::parse(item.dump(), origin), "");
      }
    }
  }

  std::set<Target> targets;
  for (const JsonNode& names : list_at(request, "arch")) {
    for (const Target target : parse_targets(names.scalar_text())) targets.insert(target);
  }
  if (list.asks_for_ptx() || (request.find("arch") && asks_for_ptx(request["arch"].dump()))) {
    runtime.warn_once(
        "ptx",
        "+PTX is ignored: the cache holds machine code and no PTX, so name each newer "
        "GPU's target too");
  }
  return list.for_targets({targets.begin(), targets.end()});
}

struct Task {
  KernelSpec kernel;  // with the wanted target, until an entry is known
  WantedTarget wanted;
  std::optional<int> device;  // the GPU that wants it
  Outcome outcome;
};

// Kernels that differ only in their entries and defines read their headers once.
void share_snapshots(std::vector<Task>& tasks) {
  std::map<Digest, std::vector<KernelSpec*>> by_source;
  for (Task& task : tasks) {
    if (task.kernel.op != nullptr) continue;
    const KernelSpec source{.source = task.kernel.source};
    by_source[Digest::of(Json::object(source.manifest_item()).text())].push_back(&task.kernel);
  }
  for (const auto& [source, kernels] : by_source) {
    try {
      if (kernels.size() > 1) kernels.front()->read_sources();
    } catch (const Error&) {
      continue;  // each will meet the same trouble, and report it
    }
    for (KernelSpec* kernel : kernels) kernel->snapshot = kernels.front()->snapshot;
  }
}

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

// A kernel with no target gets what a launch on each GPU here wants, down to the driver's version.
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

Outcome find_or_compile(BuildContext& context, const Task& task, bool may_compile) {
  Outcome outcome;
  try {
    const Request request(task.kernel, task.wanted);
    const std::optional<Artifact> artifact =
        may_compile ? context.obtain(request) : context.compiler.find(request);
    if (!artifact) return outcome;
    outcome.target = artifact->entry.key.target;
    outcome.milliseconds = artifact->milliseconds;
    if (!artifact->why_not_stored.empty()) {
      fail(JITNEY_ERROR_IO, "it was not stored: {}", artifact->why_not_stored);
    }
    outcome.path = path_of_entry(context.compiler.cache(), artifact->entry.key);
    outcome.status = artifact->status();
  } catch (const std::exception& error) {
    outcome.status = "failed";
    outcome.error = error.what();
  }
  return outcome;
}

// Storing one kernel may have evicted another of the same run.
void fail_the_evicted(std::vector<Task>& tasks, const CacheSettings& cache) {
  const auto compiled = [](const Task& task) { return task.outcome.status == "compiled"; };
  if (std::ranges::none_of(tasks, compiled)) return;
  for (Task& task : tasks) {
    if (task.outcome.path.empty() || is_file(task.outcome.path)) continue;
    task.outcome = {.status = "failed",
                    .milliseconds = task.outcome.milliseconds,
                    .error = "it was " + eviction_text(cache.max_bytes)};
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

Json report_of(const std::vector<Task>& tasks, std::size_t jobs) {
  std::map<std::string, std::size_t> counts;
  std::vector<Json> kernels;
  for (const Task& task : tasks) {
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

// Shared with the workers. A task is its worker's alone until its outcome has come back.
struct Plan {
  std::shared_ptr<Runtime> runtime;
  std::vector<Task> tasks;
  std::size_t jobs;
  std::vector<Task*> batch;
  std::size_t done = 0;  // of the batch
};

// The tasks that are not known to be cached.
Batch next_batch(const std::shared_ptr<Plan>& plan, bool may_compile, PrewarmProgress progress) {
  plan->batch.clear();
  plan->done = 0;
  for (Task& task : plan->tasks) {
    if (task.outcome.status == "cached") continue;
    task.outcome = {};
    plan->batch.push_back(&task);
  }
  const auto work = [plan, may_compile, caller = getpid()](std::size_t index) {
    BuildContext& context = plan->runtime->build_context();
    Outcome outcome = find_or_compile(context, *plan->batch[index], may_compile);
    if (getpid() != caller) context.log.deliver();  // a child's messages would end with it
    return outcome;
  };
  const auto finished = [plan, progress = std::move(progress)](std::size_t index,
                                                               const Outcome& outcome) {
    Task& task = *plan->batch[index];
    task.outcome = outcome;
    if (outcome.target) task.kernel.arch = outcome.target;
    plan->runtime->build_context().log.deliver();
    return !progress || progress(++plan->done, plan->batch.size(), report_of(task));
  };
  return {plan->batch.size(), plan->jobs, work, finished};
}

bool flag_at(const JsonNode& request, const std::string& key) {
  return request.find(key) && request[key].boolean();
}

std::size_t jobs_of(const JsonNode& request, const Settings& settings) {
  const std::optional<JsonNode> given = request.find("jobs");
  const int64_t jobs = given ? given->integer() : 0;
  if (jobs < 0 || jobs > kMaxJobs)
    refuse_argument("jobs", "expected 0 to {}, got {}", kMaxJobs, jobs);
  if (jobs > 0) return jobs;
  return settings.compile_threads > 0 ? settings.compile_threads
                                      : Allowance::of_this_process().compiles();
}

}  // namespace

Json prewarm(const std::shared_ptr<Runtime>& runtime, const JsonNode& request,
             const PrewarmProgress& progress) {
  request.expect_keys({"manifests", "kernels", "model", "hot_buffer_sizes", "page_sizes", "queries",
                       "arch", "jobs", "dry_run", "processes"});
  const Settings& settings = runtime->build_context().compiler.settings();
  const std::size_t jobs = jobs_of(request, settings);
  const bool may_compile = !flag_at(request, "dry_run");
  const bool may_fork = flag_at(request, "processes");
  const auto plan =
      std::make_shared<Plan>(Plan{runtime, tasks_of(kernels_of(request, *runtime)), jobs});
  for (Task& task : plan->tasks) task.kernel.line_info = settings.line_info;
  share_snapshots(plan->tasks);
  if (may_compile && may_fork) {
    run_in_threads(next_batch(plan, /*may_compile=*/false, nullptr));  // a warm cache forks nothing
    run_in_processes(next_batch(plan, may_compile, progress),
                     [&] { return progress(plan->done, plan->batch.size(), Json()); });
  } else {
    run_in_threads(next_batch(plan, may_compile, progress));
  }
  fail_the_evicted(plan->tasks, settings.cache);
  return report_of(plan->tasks, jobs);
}

}  // namespace jitney::core
