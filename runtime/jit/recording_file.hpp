// The manifest that processes record their kernels in. It has an item on each line:
//
//   {"kernels": [
//     {"op":"stage"},
//     {"code":"...","entry":"k"}]}
//
// A process appends in place, and reads only the lines that are new to it, so a kernel costs the
// same however many there are. At each moment of an append, the file is a whole manifest.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <list>
#include <set>
#include <string>
#include <string_view>

#include "runtime/base/hash.hpp"
#include "runtime/json/json.hpp"
#include "runtime/os/file.hpp"

namespace jitney::core {

/// What a recording gets in place of the kernels that it has no room for. It does not compile, so
/// that prewarming makes all the others, and then fails with the reason.
inline constexpr std::string_view kItemOfAFullRecording =
    R"({"code":"#error the recording lacks kernels, as it reached the size limit of a manifest",)"
    R"("entry":"kernels_that_the_recording_lacks"})";

/// A manifest's limit, less room for that item.
inline constexpr std::size_t kMaxRecordingBytes = kMaxJsonBytes - 2 * kItemOfAFullRecording.size();

/// Thread-safe.
class RecordingFile {
 public:
  explicit RecordingFile(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Queues the item, and flushes.
  void add(std::string item);

  /// Writes the items that wait. After a JITNEY_ERROR_IO, which may pass, they still do.
  void flush();

 private:
  /// False if the file is not in this form.
  bool read_new_lines(const File& file);
  /// False if the line is no item.
  bool take_in(std::string_view line);
  /// False if there is no room.
  bool append(const File& file, std::string_view text, std::size_t max_bytes);
  void rewrite(const File& file) const;

  std::string path_;
  std::list<std::string> waiting_;  // under the process lock

  // What this process has read, under the file's lock.
  ino_t inode_ = 0;
  uint64_t items_end_ = 0;
  std::set<Digest> items_;
  std::set<std::string> shared_texts_;  // their digests
};

}  // namespace jitney::core
