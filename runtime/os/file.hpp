// Files and folders. Failures are JITNEY_ERROR_IO, and name the path and the system's reason.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace jitney::core {

/// An open file. It is closed on exec.
class File {
 public:
  /// Never blocks on a FIFO. Where this fails the result is false, and errno says why.
  static File open(const std::string& path, int flags);

  /// With no name, to append to and to read.
  static File in_memory();

  File() = default;
  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept;
  ~File();

  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] uint64_t size() const;
  [[nodiscard]] ino_t inode() const;

  /// Shorter than `count` only at the end of the file.
  [[nodiscard]] std::string read_at(uint64_t offset, std::size_t count) const;
  void write(std::string_view bytes) const;
  void write_at(uint64_t offset, std::string_view bytes) const;
  void truncate(uint64_t size) const;

  /// Network file systems report a failed write only here.
  void close();

 private:
  int descriptor_ = -1;
  std::string path_;
};

/// A file that appears under its name whole, or not at all.
class AtomicFile {
 public:
  /// Until it is published, a kHidden file has no name, and so goes with a process that is killed.
  /// Where the file system cannot do that, as on NFS, it has a temporary one.
  enum class Meanwhile : bool { kTemporary, kHidden };

  explicit AtomicFile(std::string path, Meanwhile meanwhile = Meanwhile::kTemporary);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  [[nodiscard]] const File& file() const { return file_; }
  void publish();

 private:
  std::string path_;
  std::string temporary_path_;  // "<path>.<random>.tmp"
  File file_;
  bool hidden_ = false;
};

void write_atomically(const std::string& path, std::string_view bytes);

/// Reads a file or a pipe that the user named. One that is missing or too long is bad input.
std::string read_input(const std::string& path, std::size_t max_bytes);

/// Up to `count` bytes at `offset`. None if the file cannot be read, for whatever reason.
std::string peek_file(const std::string& path, uint64_t offset, std::size_t count);

[[noreturn]] void fail_on_file(std::string_view action, const std::string& path);

/// To follow "no such file", for a path of which JSON could not carry every byte. Else empty.
std::string_view encoding_advice(std::string_view path);

bool is_file(const std::string& path);
bool is_folder(const std::string& path);

/// When the file last changed, in nanoseconds since 1970. No program can set that. 0 for no file.
int64_t change_time(const std::string& path);

/// The names in a folder, sorted. None if it cannot be read.
std::vector<std::string> names_in(const std::string& folder);

/// Creates the folder and its parents, writable by their owner alone.
void make_folders(const std::string& path);

std::string folder_of(std::string_view path);
std::string_view file_name_of(std::string_view path);

/// `path` if it is absolute, else `path` under `folder`, or under the working directory for "".
std::string absolute_path(const std::string& path, const std::string& folder = "");

/// The path with no links or dots in it, or nothing if it does not exist.
std::optional<std::string> real_path(const std::string& path);

}  // namespace jitney::core
