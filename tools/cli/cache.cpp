// `jitney cache`: each subcommand is one call of jitney_cache_command().
#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>
#include <memory>

#include "runtime/base/text.hpp"
#include "runtime/json/json.hpp"
#include "tools/cli/commands.hpp"

namespace jitney::cli {
namespace {

using core::JsonNode;

std::string size_text(const JsonNode& bytes) {
  return core::byte_size_text(bytes.integer());
}

std::string date_text(std::time_t seconds) {
  std::array<char, 32> text{};
  std::tm local{};
  std::strftime(text.data(), text.size(), "%F %R", localtime_r(&seconds, &local));
  return text.data();
}

void show_entries(const JsonNode& report) {
  std::vector<std::pair<std::string, JsonNode>> entries;
  for (const JsonNode& entry : report["entries"].items()) {
    const std::optional<JsonNode> name = entry.find("name");
    entries.emplace_back(name ? name->text() : "(damaged) " + entry["path"].text(), entry);
  }
  std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry.first; });
  constexpr const char* kRow = "{:<8} {:<5} {:>10}  {:<16}  {}\n";
  print(kRow, "ARCH", "NVRTC", "SIZE", "LAST USED", "KERNEL");
  for (const auto& [name, entry] : entries) {
    const char* no_version = entry["choice"].boolean() ? "tuned" : "?";
    print(kRow, entry["arch"].text(), entry.find("nvrtc") ? entry["nvrtc"].text() : no_version,
          size_text(entry["bytes"]), date_text(entry["last_used"].integer()),
          core::printable(name, /*one_line=*/true));
  }
}

void show_statistics(const JsonNode& report) {
  for (const JsonNode& folder : report["folders"].items()) {
    print("{}: {} entries, {} {}\n", folder["path"].text(), folder["entries"].integer(),
          size_text(folder["bytes"]),
          folder["layer"].boolean() ? "(read-only layer)" : "of " + size_text(report["max_bytes"]));
    if (const auto problem = folder.find("problem")) print("  {}\n", problem->text());
  }
  const JsonNode by_arch = report["entries_by_arch"];
  for (const std::string& arch : by_arch.keys()) print("  {}: {}\n", arch, by_arch[arch].integer());
}

void show_verification(const JsonNode& report) {
  for (const JsonNode& problem : report["problems"].items()) {
    print("{}{}: {}\n", problem["problem"].text(), problem["removed"].boolean() ? ", removed" : "",
          problem["path"].text());
  }
  print("{} sound, {} damaged\n", report["sound"].integer(), report["damaged"].integer());
}

void show_pruning(const JsonNode& report) {
  print("removed {} entries ({}); {} are left ({})\n", report["removed"].integer(),
        size_text(report["removed_bytes"]), report["entries"].integer(),
        size_text(report["bytes"]));
}

void show_export(const JsonNode& report) {
  print("exported {} entries ({})\n", report["exported"].integer(), size_text(report["bytes"]));
}

void show_import(const JsonNode& report) {
  print("imported {} entries; {} were there already\n", report["imported"].integer(),
        report["present"].integer());
}

int exit_code_of(Runtime& runtime, const JsonNode& report) {
  const auto count = [&](const char* key) { return report.find(key) ? report[key].integer() : 0; };
  const int64_t damaged = count("damaged");
  const int64_t evicted = count("evicted");
  if (damaged > 0) std::fprintf(stderr, "jitney: %ld of the entries were damaged\n", damaged);
  if (evicted > 0) {
    std::fprintf(stderr, "jitney: %ld of the entries were %s\n", evicted,
                 eviction_cause(runtime).c_str());
  }
  const bool has_problems = report.find("problems") && !report["problems"].items().empty();
  return damaged + evicted == 0 && !has_problems ? kDone : kFailed;
}

struct Arguments {
  std::string argument;
  std::string cache_dir;
  std::vector<std::string> manifests;
  bool json = false;
};

std::string run(Runtime& runtime, const std::string& name, const Arguments& given) {
  if (!given.manifests.empty()) return runtime.cache_export_only(given.argument, given.manifests);
  return given.argument.empty() ? runtime.cache_command(name)
                                : runtime.cache_command(name, given.argument);
}

Command subcommand(const std::string& name, const std::string& summary,
                   void (*show)(const JsonNode&), std::optional<Option> argument = std::nullopt) {
  const auto given = std::make_shared<Arguments>();
  Command command{name, summary, {cache_dir_option(given->cache_dir), json_option(given->json)}};
  if (argument) {
    argument->value = &given->argument;
    command.options.push_back(*argument);
  }
  if (name == "export") {
    command.options.push_back(
        {"--manifest", "Keep only its kernels, and their tuned choices", &given->manifests});
  }
  command.run = [given, name, show] {
    Runtime runtime = open_runtime(given->cache_dir);
    const std::string text = run(runtime, name, *given);
    const JsonNode report = JsonNode::parse(text, "report");
    if (given->json) {
      print("{}\n", text);
    } else {
      show(report);
    }
    return exit_code_of(runtime, report);
  };
  return command;
}

}  // namespace

Command cache_command() {
  const Option bundle{.names = "file", .help = "The bundle", .required = true};
  const Option max_size{.names = "--max-size", .help = "Such as 2G, or 0; default the cache's cap"};
  return {.name = "cache",
          .summary = "Inspect, check, prune and ship the cache",
          .subcommands = {
              subcommand("ls", "List the entries", show_entries),
              subcommand("stats", "Count the entries and their bytes", show_statistics),
              subcommand("verify", "Check every entry, and remove the damaged", show_verification),
              subcommand("prune", "Remove the least recently used entries", show_pruning, max_size),
              subcommand("export", "Write the entries to one file", show_export, bundle),
              subcommand("import", "Add the entries of an exported file", show_import, bundle)}};
}

}  // namespace jitney::cli
