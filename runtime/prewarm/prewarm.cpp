#include "runtime/prewarm/prewarm.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/jit/build.hpp"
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
    refuse("{}: expected only beside a model; a manifest has its own parameters", key);
  }
  return values;
}

std::set<Target> targets_of_gpus() {
  std::set<Target> targets;
  for (int ordinal = 0; ordinal < cuda::device_count(); ++ordinal) {
    targets.insert({cuda::device(ordinal).capability});
  }
  if (targets.empty())
    refuse("arch: there is no GPU here, so name the targets, as in --arch sm_90");
  return targets;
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
  if (targets.empty() && list.needs_targets()) targets = targets_of_gpus();
  return list.for_targets({targets.begin(), targets.end()});
}

struct Outcome {
  std::string status = "missing";
  double milliseconds = 0;
  std::string error;
};

Outcome settle(Services& services, const KernelSpec& kernel, bool dry_run) {
  try {
    const Request request(kernel, {*kernel.arch});
    if (dry_run) return {services.compiler.find(request) ? "cached" : "missing"};
    const Artifact artifact = services.obtain(request);
    if (artifact.why_not_stored.empty()) return {artifact.status(), artifact.milliseconds};
    return {"failed", artifact.milliseconds, "it was not stored: " + artifact.why_not_stored};
  } catch (const std::exception& error) {
    return {"failed", 0, error.what()};
  }
}

Json report_of(const KernelSpec& kernel, const Outcome& outcome) {
  Json::Members item = kernel.manifest_item();
  if (kernel.op == nullptr) item.emplace_back("params", Json::object(kernel.params));
  item.insert(item.end(), {{"name", kernel.name()},
                           {"status", outcome.status},
                           {"milliseconds", outcome.milliseconds}});
  if (!outcome.error.empty()) item.emplace_back("error", outcome.error);
  return Json::object(item);
}

// What the caller's thread shares with the workers, under the process lock.
struct Batch {
  void work() {
    while (const std::optional<std::size_t> index = take()) {
      Outcome outcome = settle(runtime->services(), kernels[*index], dry_run);
      const ProcessLock lock;
      outcomes[*index] = std::move(outcome);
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
  std::vector<KernelSpec> kernels;
  bool dry_run;
  std::vector<Outcome> outcomes = std::vector<Outcome>(kernels.size());
  std::size_t started = 0;
  std::size_t end = kernels.size();
  std::deque<std::size_t> unreported;
};

int jobs_of(const JsonNode& request, const Settings& settings) {
  const std::optional<JsonNode> given = request.find("jobs");
  const int64_t jobs = given ? given->integer() : 0;
  if (jobs < 0 || jobs > kMaxJobs) refuse("jobs: expected 0 to {}, got {}", kMaxJobs, jobs);
  if (jobs > 0) return static_cast<int>(jobs);
  return settings.compile_threads > 0 ? settings.compile_threads : usable_cores();
}

}  // namespace

Json prewarm(const std::shared_ptr<Runtime>& runtime, const JsonNode& request,
             const PrewarmProgress& progress) {
  request.expect_keys({"manifests", "kernels", "model", "hot_buffer_sizes", "page_sizes", "queries",
                       "arch", "jobs", "dry_run"});
  const int jobs = jobs_of(request, runtime->services().compiler.settings());
  const bool dry_run = request.find("dry_run") && request["dry_run"].boolean();
  const auto batch = std::make_shared<Batch>(Batch{runtime, kernels_of(request), dry_run});
  const std::size_t total = batch->kernels.size();

  Workers workers(jobs);
  for (std::size_t job = 0; job < std::min<std::size_t>(jobs, total); ++job) {
    workers.submit([batch] { batch->work(); });
  }
  std::size_t done = 0;
  while (const std::optional<std::size_t> index = batch->next_finished(done)) {
    runtime->services().log.deliver();
    const Json kernel = report_of(batch->kernels[*index], batch->outcomes[*index]);
    if (!progress(++done, total, kernel)) batch->cancel();
  }

  std::map<std::string, std::size_t> counts;
  std::vector<Json> kernels;
  for (std::size_t index = 0; index < total; ++index) {
    ++counts[batch->outcomes[index].status];
    kernels.push_back(report_of(batch->kernels[index], batch->outcomes[index]));
  }
  return Json::object({{"compiled", counts["compiled"]},
                       {"cached", counts["cached"]},
                       {"failed", counts["failed"]},
                       {"missing", counts["missing"]},
                       {"kernels", Json::lines(kernels)}});
}

}  // namespace jitney::core
