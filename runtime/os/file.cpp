#include "runtime/os/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <memory>
#include <random>
#include <system_error>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace jitney::core {
namespace {

std::string system_reason() {
  return std::generic_category().message(errno);
}

bool has_type(const std::string& path, mode_t type) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && (status.st_mode & S_IFMT) == type;
}

}  // namespace

void fail_on_file(std::string_view action, const std::string& path) {
  fail(JITNEY_ERROR_IO, "cannot {} {}: {}", action, path, system_reason());
}

File File::open(const std::string& path, int flags) {
  File file;
  file.path_ = path;
  file.descriptor_ = TEMP_FAILURE_RETRY(::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0644));
  return file;
}

File File::in_memory() {
  File file;
  file.path_ = "a file in memory";
  file.descriptor_ = memfd_create("jitney", MFD_CLOEXEC);
  if (!file || fcntl(file.descriptor_, F_SETFL, O_APPEND) != 0) fail_on_file("create", file.path_);
  return file;
}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_on_file("read", path_);
  return status.st_size;
}

ino_t File::inode() const {
  struct stat status{};
  return fstat(descriptor_, &status) == 0 ? status.st_ino : 0;
}

std::string File::read_at(uint64_t offset, std::size_t count) const {
  std::string bytes(count, '\0');
  std::size_t done = 0;
  while (done < count) {
    const auto position = static_cast<off_t>(offset + done);
    const ssize_t got =
        TEMP_FAILURE_RETRY(pread(descriptor_, &bytes[done], count - done, position));
    if (got < 0) fail_on_file("read", path_);
    if (got == 0) break;
    done += got;
  }
  bytes.resize(done);
  return bytes;
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t put = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (put < 0) fail_on_file("write", path_);
    bytes.remove_prefix(put);
  }
}

void File::write_at(uint64_t offset, std::string_view bytes) const {
  if (lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) fail_on_file("write", path_);
  write(bytes);
}

void File::truncate(uint64_t size) const {
  if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail_on_file("write", path_);
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail_on_file("write", path_);
}

// The name is random because process ids repeat across the containers that share a disk.
AtomicFile::AtomicFile(std::string path, Meanwhile meanwhile) : path_(std::move(path)) {
  std::random_device random;
  temporary_path_ = formatted("{}.{:08x}{:08x}.tmp", path_, random(), random());
  if (meanwhile == Meanwhile::kHidden && is_folder("/proc/self/fd")) {
    file_ = File::open(folder_of(path_), O_WRONLY | O_TMPFILE);
  }
  hidden_ = static_cast<bool>(file_);
  if (!hidden_) file_ = File::open(temporary_path_, O_WRONLY | O_CREAT | O_EXCL);
  if (!file_) fail_on_file("create", path_);
}

AtomicFile::~AtomicFile() {
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void AtomicFile::publish() {
  const std::string handle = formatted("/proc/self/fd/{}", file_.descriptor());
  if (hidden_ &&
      linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, temporary_path_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    fail_on_file("create", path_);
  }
  file_.close();
  if (rename(temporary_path_.c_str(), path_.c_str()) != 0) fail_on_file("create", path_);
  temporary_path_.clear();
}

void write_atomically(const std::string& path, std::string_view bytes) {
  AtomicFile output(path);
  output.file().write(bytes);
  output.publish();
}

std::string read_input(const std::string& path, std::size_t max_bytes) {
  const File file = File::open(path, O_RDONLY);
  if (!file) refuse("cannot open {}: {}{}", path, system_reason(), encoding_advice(path));
  fcntl(file.descriptor(), F_SETFL, 0);  // a pipe's writer may be slow
  std::string text;
  std::array<char, 16384> block;
  while (true) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(file.descriptor(), block.data(), block.size()));
    if (got < 0) refuse("cannot read {}: {}", path, system_reason());
    if (got == 0) return text;
    text.append(block.data(), got);
    if (text.size() > max_bytes) {
      refuse("{} is over the size limit of {}", path, byte_size_text(max_bytes));
    }
  }
}

std::string peek_file(const std::string& path, uint64_t offset, std::size_t count) {
  const File file = File::open(path, O_RDONLY);
  try {
    return file ? file.read_at(offset, std::min<uint64_t>(count, file.size())) : "";
  } catch (const Error&) {
    return "";
  }
}

std::string_view encoding_advice(std::string_view path) {
  if (path.find("\uFFFD") == std::string_view::npos) return "";
  return ". The name was not UTF-8, as paths in requests and manifests must be: rename it, link to "
         "it, or work from inside the folder";
}

bool is_file(const std::string& path) {
  return has_type(path, S_IFREG);
}

bool is_folder(const std::string& path) {
  return has_type(path, S_IFDIR);
}

int64_t change_time(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return 0;
  return status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec;
}

std::vector<std::string> names_in(const std::string& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  std::vector<std::string> names;
  while (const dirent* item = listing ? readdir(listing.get()) : nullptr) {
    const std::string_view name = item->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

void make_folders(const std::string& path) {
  if (is_folder(path)) return;
  if (const std::string parent = folder_of(path); parent != path) make_folders(parent);
  if (mkdir(path.c_str(), 0755) != 0 && errno != EEXIST) fail_on_file("create", path);
}

std::string folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string_view file_name_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string absolute_path(const std::string& path, const std::string& folder) {
  if (path.starts_with('/')) return path;
  std::string base = folder.empty() ? real_path(".").value_or(".") : folder;
  if (path == ".") return base;
  return (base.ends_with('/') ? base : base + '/') + path.substr(path.starts_with("./") ? 2 : 0);
}

std::optional<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved;
  if (realpath(path.c_str(), resolved.data()) == nullptr) return std::nullopt;
  return resolved.data();
}

}  // namespace jitney::core
