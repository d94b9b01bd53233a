#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "runtime/jit/compiler.hpp"
#include "runtime/json/json.hpp"
#include "runtime/os/log.hpp"

namespace jitney::core {

/// How a runtime's kernels were obtained. Thread-safe.
class Statistics {
 public:
  void add(const KernelSpec& spec, Target target, const std::string& status, double milliseconds);
  [[nodiscard]] Json report() const;

 private:
  std::map<std::string, uint64_t> counts_{{"compiled", 0}, {"cached", 0}, {"failed", 0}};
  std::vector<Json> kernels_;
};

/// The kernels that a runtime was asked for, as a manifest. Thread-safe.
class Recording {
 public:
  /// With a path, each new kernel is added to that file at once, so that a process that is
  /// killed loses nothing, and several processes can share the file. What cannot be written then,
  /// as on a full disk, is tried again until it can.
  Recording(std::string path, Log& log);

  void add(const KernelSpec& spec);
  [[nodiscard]] Json manifest() const;

 private:
  class Writer;

  void keep(const JsonNode& item);

  std::shared_ptr<Writer> writer_;  // null without a path
  Log& log_;
  std::set<Digest> seen_;
  std::set<std::string> shared_texts_;  // the digests of those in the items
  std::vector<Json> items_;
  std::size_t bytes_ = 0;  // of the items
  bool is_full_ = false;
};

}  // namespace jitney::core
