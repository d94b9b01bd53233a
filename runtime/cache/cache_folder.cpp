#include "runtime/cache/cache_folder.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "runtime/base/error.hpp"
#include "runtime/os/file.hpp"

namespace jitney::core {
namespace {

constexpr std::string_view kEntrySuffix = ".entry";
constexpr time_t kLitterAgeSeconds = 3600;  // no compile or write takes so long

bool is_litter(const std::string& suffix, const struct stat& status) {
  return (suffix == ".lock" || fnmatch(".????????????????.tmp", suffix.c_str(), 0) == 0) &&
         status.st_mtime < std::time(nullptr) - kLitterAgeSeconds;
}

}  // namespace

std::string CacheFolder::folder_for(const Digest& request) const {
  return formatted("{}/v1/{:02x}", root_, request.high >> 56);
}

std::string CacheFolder::path_of(const EntryKey& key) const {
  return folder_for(key.request) + '/' + key.file_name();
}

CacheFolder::Reading CacheFolder::read(const EntryKey& key) const {
  try {
    const File file = File::open(path_of(key), O_RDONLY);
    if (!file) return {};
    const std::string bytes = read_entry_bytes(file, 0);
    std::optional<Entry> entry = parse_entry(bytes);
    if (!entry || entry->key != key || bytes.size() != file.size()) return {.damaged = true};
    return {.entry = std::move(entry)};
  } catch (const Error&) {
    return {};
  }
}

std::vector<EntryKey> CacheFolder::keys_of(const Digest& request) const {
  const std::string prefix = request.hex();
  std::vector<EntryKey> keys;
  for (const std::string& name : names_in(folder_for(request))) {
    if (!name.starts_with(prefix)) continue;
    if (const std::optional<EntryKey> key = EntryKey::from_file_name(name)) keys.push_back(*key);
  }
  return keys;
}

std::vector<StoredEntry> CacheFolder::list() const {
  return scan(false);
}

// A file is the cache's own only if it is a plain one, with an entry's name, in that entry's place.
std::vector<StoredEntry> CacheFolder::scan(bool remove_litter) const {
  std::vector<StoredEntry> entries;
  for (const std::string& digits : names_in(root_ + "/v1")) {
    const std::string folder = formatted("{}/v1/{}", root_, digits);
    struct stat status{};
    if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) continue;
    for (const std::string& name : names_in(folder)) {
      const std::size_t end = std::min(name.find(kEntrySuffix), name.size()) + kEntrySuffix.size();
      const std::optional<EntryKey> key = EntryKey::from_file_name(name.substr(0, end));
      if (!key || name.substr(0, 2) != digits) continue;
      const std::string path = absolute_path(name, folder);
      if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
      if (end == name.size()) {
        entries.push_back({*key,
                           static_cast<uint64_t>(status.st_size),
                           {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}});
      } else if (remove_litter && is_litter(name.substr(end), status)) {
        unlink(path.c_str());
      }
    }
  }
  return entries;
}

// There is no fsync: an entry that a power cut tears fails its checksum, and is compiled again.
uint64_t CacheFolder::write(const Entry& entry) const {
  const std::string bytes = serialize(entry);
  make_folders(folder_for(entry.key.request));
  write_atomically(path_of(entry.key), bytes);
  return bytes.size();
}

// Access times are off on most disks, so the modification time stands for the last use.
void CacheFolder::mark_used(const EntryKey& key) const {
  utimensat(AT_FDCWD, path_of(key).c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

bool CacheFolder::remove(const EntryKey& key) const {
  return unlink(path_of(key).c_str()) == 0 || errno == ENOENT;
}

Pruning CacheFolder::prune(uint64_t max_bytes, uint64_t goal_bytes,
                           const std::optional<EntryKey>& spared) const {
  std::vector<StoredEntry> entries = scan(true);
  Pruning result{.kept = entries.size()};
  for (const StoredEntry& entry : entries) result.kept_bytes += entry.bytes;
  if (result.kept_bytes <= max_bytes) return result;

  std::ranges::sort(entries, {}, &StoredEntry::last_used);
  for (const StoredEntry& entry : entries) {
    if (result.kept_bytes <= goal_bytes && goal_bytes > 0) break;
    if (entry.key == spared || !remove(entry.key)) continue;
    ++result.removed;
    --result.kept;
    result.removed_bytes += entry.bytes;
    result.kept_bytes -= entry.bytes;
  }
  return result;
}

}  // namespace jitney::core
