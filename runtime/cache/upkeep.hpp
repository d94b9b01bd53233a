// The commands of `jitney cache`. Each returns its report.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "runtime/cache/disk_cache.hpp"
#include "runtime/json/json.hpp"

namespace jitney::core {

/// Fails, as export_bundle() does, if a folder cannot be read in full.
Json list_entries(const DiskCache& cache);
Json cache_statistics(const DiskCache& cache);

/// Reads every entry, and removes the damaged ones from the writable folder.
Json verify_entries(const DiskCache& cache);
Json prune_entries(const DiskCache& cache, uint64_t max_bytes);

struct CachePart {
  /// Their names, by their requests and targets. No target stands for all.
  std::map<std::pair<Digest, std::optional<Target>>, std::string> kernels;
  std::set<std::string> choices;  // as choice_field() gives them
};

/// A bundle is the sound entries of all layers, in one file:
///
///   bundle = "jitbndl\1" count:u64 entry*
///
/// It holds no paths. Each entry's place follows from its own checked key. The magic's last byte is
/// the version, and a bundle of another version is refused whole.
Json export_bundle(const DiskCache& cache, const std::string& path,
                   const CachePart* only = nullptr);

/// Imports the entries that are sound, and counts the others as "damaged". "evicted" counts the
/// sound ones that the size cap has removed again by the end.
Json import_bundle(DiskCache& cache, const std::string& path);

}  // namespace jitney::core
