#include "runtime/cache/disk_cache.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace jitney::core {

DiskCache::DiskCache(CacheSettings settings, Log& log) : settings_(std::move(settings)), log_(log) {
  if (!settings_.folder.empty()) folders_.emplace_back(settings_.folder);
  for (const std::string& layer : settings_.layers) folders_.emplace_back(layer, /*is_layer=*/true);
}

const CacheFolder* DiskCache::writable() const {
  return settings_.folder.empty() ? nullptr : folders_.data();
}

const CacheFolder& DiskCache::expect_writable() const {
  if (writable() != nullptr) return *writable();
  fail(JITNEY_ERROR_IO, "there is no cache folder: {}",
       settings_.turned_off ? "it is set to \"none\"" : "set JITNEY_CACHE_DIR or HOME");
}

std::optional<Entry> DiskCache::find(const EntryKey& key) const {
  for (const CacheFolder& folder : folders_) {
    CacheFolder::Reading reading = folder.read(key);
    if (reading.entry) {
      if (&folder == writable()) folder.mark_used(key);
      return std::move(reading.entry);
    }
    if (reading.damaged) {
      const std::string path = folder.path_of(key);
      log_.warn_once(path, "ignoring the damaged cache entry " + path);
    }
  }
  return std::nullopt;
}

std::vector<EntryKey> DiskCache::keys_of(const Digest& request) const {
  std::vector<EntryKey> keys;
  for (const CacheFolder& folder : folders_) {
    for (const EntryKey& key : folder.keys_of(request)) {
      if (std::ranges::count(keys, key) == 0) keys.push_back(key);
    }
  }
  return keys;
}

FileLock DiskCache::lock(const EntryKey& key, const std::function<bool()>& no_longer_needed,
                         int timeouts) const {
  std::string path;  // which FileLock cannot open, and so does not wait for
  try {
    if (writable() != nullptr) {
      make_folders(folder_of(writable()->path_of(key)));
      path = writable()->path_of(key) + ".lock";
    }
  } catch (const Error&) {
    path.clear();  // store() will meet the same trouble, and say what it is
  }
  return {path, timeouts * settings_.lock_timeout, no_longer_needed};
}

// Measuring the cache means listing it. So a process does that at its first write, and again when
// its own writes have used up the room that it saw, or a sixteenth of the cap: others write too.
void DiskCache::store(const Entry& entry) {
  const CacheFolder& folder = expect_writable();
  const auto written = static_cast<int64_t>(folder.write(entry));
  if (bytes_until_pruning_.fetch_sub(written) >= written) return;

  const uint64_t cap = settings_.max_bytes;
  const Pruning pruning = folder.prune(cap, cap - cap / 10, entry.key);
  const uint64_t room = cap - std::min(cap, pruning.kept_bytes);
  bytes_until_pruning_ = static_cast<int64_t>(std::min(room, cap / 16));
  if (pruning.removed > 0) {
    log_.warn_once("eviction",
                   formatted("the cache {} is at its cap of {}, so its least recently used entries "
                             "are being removed; JITNEY_CACHE_MAX_SIZE raises the cap",
                             settings_.folder, byte_size_text(cap)));
  }
}

}  // namespace jitney::core
