#include "runtime/cache/upkeep.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace jitney::core {
namespace {

constexpr std::string_view kBundleMagic = "jitbndl\1";
constexpr std::size_t kBundleHeaderBytes = kBundleMagic.size() + sizeof(uint64_t);

// Calls `visit(folder, stored, reading)` for each entry that is still there when its turn comes.
// Returns the folders that it could not list in full, and why.
template <class Visit>
std::map<std::string, std::string> read_each(const DiskCache& cache, Visit visit) {
  std::map<std::string, std::string> troubled;
  for (const CacheFolder& folder : cache.folders()) {
    const Listing listing = folder.list();
    if (!listing.trouble.empty()) troubled.emplace(folder.root(), listing.trouble);
    for (const StoredEntry& stored : listing.entries) {
      const CacheFolder::Reading reading = folder.read(stored.key);
      if (reading.entry || is_file(folder.path_of(stored.key))) visit(folder, stored, reading);
    }
  }
  return troubled;
}

std::string bundle_header(uint64_t count) {
  return std::string(kBundleMagic).append(reinterpret_cast<const char*>(&count), sizeof count);
}

uint64_t read_bundle_header(const File& file, const std::string& path) {
  const std::string header = file.read_at(0, kBundleHeaderBytes);
  if (header.size() != kBundleHeaderBytes || !header.starts_with(kBundleMagic)) {
    refuse("{} is not a bundle that jitney {} can read", path, jitney_version());
  }
  uint64_t count = 0;
  header.copy(reinterpret_cast<char*>(&count), sizeof count, kBundleMagic.size());
  return count;
}

bool is_in(const CachePart& part, const Entry& entry) {
  if (entry.is_choice()) return part.choices.contains(entry.later_fields);
  return part.kernels.contains({entry.key.request, std::nullopt}) ||
         part.kernels.contains({entry.key.request, entry.key.target});
}

void expect_all_of(const CachePart& part, const std::set<EntryKey>& exported,
                   const std::string& path) {
  auto missing = part.kernels;
  for (const EntryKey& key : exported) {
    missing.erase({key.request, std::nullopt});
    missing.erase({key.request, key.target});
  }
  if (missing.empty()) return;
  const auto& [wanted, name] = *missing.begin();
  fail(JITNEY_ERROR_NOT_CACHED,
       "the cache lacks {} of the manifest's kernels, such as {}{}, so {} was not written. Prewarm "
       "the manifest first, or for tuned choices run the program",
       missing.size(), name, wanted.second ? " for " + wanted.second->name() : "", path);
}

}  // namespace

Json list_entries(const DiskCache& cache) {
  std::vector<Json> entries;
  const auto add = [&](const CacheFolder& folder, const StoredEntry& stored, const auto& reading) {
    const std::optional<Entry>& entry = reading.entry;
    const bool is_choice = entry && entry->is_choice();
    entries.push_back(Json::object(
        {{"name", entry ? Json(entry->name) : Json()},
         {"arch", stored.key.target.name()},
         {"choice", is_choice},
         {"nvrtc", entry && !is_choice ? Json(cuda_version_text(entry->nvrtc_version)) : Json()},
         {"bytes", stored.bytes},
         {"last_used", stored.last_used.seconds},
         {"path", folder.path_of(stored.key)}}));
  };
  for (const auto& [root, trouble] : read_each(cache, add))
    fail(JITNEY_ERROR_IO, "{}, so a list would lack entries", trouble);
  return Json::object({{"entries", Json::lines(entries)}});
}

Json cache_statistics(const DiskCache& cache) {
  std::vector<Json> folders;
  std::map<Target, uint64_t> targets;
  uint64_t total_entries = 0;
  uint64_t total_bytes = 0;
  for (const CacheFolder& folder : cache.folders()) {
    const auto [entries, trouble] = folder.list();
    uint64_t bytes = 0;
    for (const StoredEntry& entry : entries) {
      bytes += entry.bytes;
      ++targets[entry.key.target];
    }
    total_entries += entries.size();
    total_bytes += bytes;
    folders.push_back(Json::object({{"path", folder.root()},
                                    {"layer", &folder != cache.writable()},
                                    {"entries", entries.size()},
                                    {"bytes", bytes},
                                    {"problem", trouble.empty() ? Json() : Json(trouble)}}));
  }
  Json::Members by_arch;
  for (const auto& [target, count] : targets) by_arch.emplace_back(target.name(), count);
  return Json::object({{"entries", total_entries},
                       {"bytes", total_bytes},
                       {"max_bytes", cache.settings().max_bytes},
                       {"entries_by_arch", Json::object(by_arch)},
                       {"folders", Json::lines(folders)}});
}

Json verify_entries(const DiskCache& cache) {
  uint64_t sound = 0;
  std::vector<Json> problems;
  const auto report = [&](const std::string& path, const char* problem, bool removed) {
    problems.push_back(Json::object({{"path", path}, {"problem", problem}, {"removed", removed}}));
  };
  const auto troubled = read_each(
      cache, [&](const CacheFolder& folder, const StoredEntry& stored, const auto& reading) {
        if (reading.entry) {
          ++sound;
          return;
        }
        const bool removable = reading.damaged && &folder == cache.writable() && !stored.linked;
        report(folder.path_of(stored.key), reading.damaged ? "damaged" : "unreadable",
               removable && folder.remove(stored.key));
      });
  const std::size_t damaged = problems.size();
  for (const auto& [root, trouble] : troubled) report(root, "unreadable", false);
  return Json::object(
      {{"sound", sound}, {"damaged", damaged}, {"problems", Json::lines(problems)}});
}

Json prune_entries(const DiskCache& cache, uint64_t max_bytes) {
  const CacheFolder& folder = cache.expect_writable();
  const Pruning pruning = folder.prune(max_bytes, max_bytes);
  if (pruning.kept_bytes > max_bytes) {
    fail(JITNEY_ERROR_IO, "{} still holds {}: its entries cannot be removed", folder.root(),
         byte_size_text(pruning.kept_bytes));
  }
  return Json::object({{"removed", pruning.removed},
                       {"removed_bytes", pruning.removed_bytes},
                       {"entries", pruning.kept},
                       {"bytes", pruning.kept_bytes}});
}

Json export_bundle(const DiskCache& cache, const std::string& path, const CachePart* only) {
  // The rename would replace a device, a pipe or a link to one, rather than write to it.
  if (access(path.c_str(), F_OK) == 0 && !is_file(path)) refuse("{} is not a plain file", path);
  AtomicFile output(real_path(path).value_or(path), AtomicFile::Meanwhile::kHidden);
  const File& file = output.file();
  file.write(bundle_header(0));
  std::set<EntryKey> exported;
  uint64_t damaged = 0;
  const auto fail_to_read = [&](const std::string& problem) {
    fail(JITNEY_ERROR_IO, "{}, so {} would lack entries, and was not written", problem, path);
  };
  const auto add = [&](const CacheFolder& folder, const StoredEntry& stored, const auto& reading) {
    if (reading.damaged) {
      ++damaged;
    } else if (!reading.entry) {
      fail_to_read("cannot read " + folder.path_of(stored.key));
    } else if ((only == nullptr || is_in(*only, *reading.entry)) &&
               exported.insert(stored.key).second) {
      file.write(serialize(*reading.entry));
    }
  };
  for (const auto& [root, trouble] : read_each(cache, add)) fail_to_read(trouble);
  if (only != nullptr) expect_all_of(*only, exported, path);
  // Most likely the folder was mistyped, and an empty bundle must not replace a good one.
  if (exported.empty()) {
    refuse("the cache has no sound entry to export, so {} was not written", path);
  }
  file.write_at(0, bundle_header(exported.size()));
  if (fsync(file.descriptor()) != 0) fail_on_file("write", path);
  const uint64_t bytes = file.size();
  output.publish();
  return Json::object({{"exported", exported.size()}, {"damaged", damaged}, {"bytes", bytes}});
}

Json import_bundle(DiskCache& cache, const std::string& path) {
  const CacheFolder& folder = cache.expect_writable();
  const File file = File::open(path, O_RDONLY);
  if (!file || !is_file(path)) refuse("{} is not a file that can be read", path);
  const uint64_t promised = read_bundle_header(file, path);

  uint64_t imported = 0;
  uint64_t present = 0;
  uint64_t damaged = 0;
  std::set<EntryKey> keys;
  for (uint64_t offset = kBundleHeaderBytes; offset < file.size();) {
    const std::string bytes = read_entry_bytes(file, offset);
    const std::optional<Entry> entry = parse_entry(bytes);
    if (entry) keys.insert(entry->key);
    if (!entry) {
      ++damaged;
    } else if (const std::optional<Entry> own = folder.read(entry->key).entry;
               own && own->signatures().size() >= entry->signatures().size()) {
      folder.mark_used(entry->key);
      ++present;
    } else {
      cache.store(*entry);
      ++imported;
    }
    if (bytes.empty()) break;  // with no size, there is no telling where the next entry starts
    offset += bytes.size();
  }
  const uint64_t sound = imported + present;
  if (sound != promised) damaged = std::max<uint64_t>(promised - std::min(promised, sound), 1);
  const auto evicted = std::ranges::count_if(
      keys, [&](const EntryKey& key) { return !is_file(folder.path_of(key)); });
  return Json::object(
      {{"imported", imported}, {"present", present}, {"damaged", damaged}, {"evicted", evicted}});
}

}  // namespace jitney::core
