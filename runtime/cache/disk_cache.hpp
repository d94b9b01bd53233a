#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/cache/cache_folder.hpp"
#include "runtime/cache/file_lock.hpp"
#include "runtime/os/log.hpp"

namespace jitney::core {

struct CacheSettings {
  std::string folder;  // empty for none
  bool turned_off;     // there is none because the user said so
  std::vector<std::string> layers;
  uint64_t max_bytes;
  std::chrono::milliseconds lock_timeout;
};

/// A writable cache over read-only ones. Trouble with the disk costs time, and fails no lookup.
class DiskCache {
 public:
  DiskCache(CacheSettings settings, Log& log);

  [[nodiscard]] const CacheSettings& settings() const { return settings_; }
  /// In the order of search.
  [[nodiscard]] const std::vector<CacheFolder>& folders() const { return folders_; }
  /// Null if there is none.
  [[nodiscard]] const CacheFolder* writable() const;
  /// Fails with JITNEY_ERROR_IO if there is none.
  [[nodiscard]] const CacheFolder& expect_writable() const;

  [[nodiscard]] std::optional<Entry> find(const EntryKey& key) const;
  [[nodiscard]] std::vector<EntryKey> keys_of(const Digest& request) const;

  /// The right to compile the entry, so that others wait for it: see FileLock.
  [[nodiscard]] FileLock lock(const EntryKey& key, const std::function<bool()>& no_longer_needed,
                              int timeouts = 1) const;

  /// Also keeps the cache under its cap. Fails with JITNEY_ERROR_IO.
  void store(const Entry& entry);

 private:
  CacheSettings settings_;
  Log& log_;
  std::vector<CacheFolder> folders_;
  std::atomic<int64_t> bytes_until_pruning_{0};
};

}  // namespace jitney::core
