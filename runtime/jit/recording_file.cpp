#include "runtime/jit/recording_file.hpp"

#include <unistd.h>

#include <chrono>
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/cache/file_lock.hpp"
#include "runtime/jit/shared_texts.hpp"
#include "runtime/os/process.hpp"

namespace jitney::core {
namespace {

constexpr std::chrono::seconds kLockTimeout(5);
constexpr std::string_view kHead = "{\"kernels\": [";
constexpr std::string_view kBeforeFirst = " \n  ";
constexpr std::string_view kBetween = ",\n  ";
constexpr std::string_view kTail = "]}\n";
static_assert(kBeforeFirst.size() == kBetween.size() && kBetween.size() == kTail.size() + 1);

std::string_view separator_at(uint64_t offset) {
  return offset == kHead.size() ? kBeforeFirst : kBetween;
}

// So that the child of a fork never finds a container half changed.
void locked(const auto& change) {
  const ProcessLock lock;
  change();
}

// The same whether it spells its texts out or refers to them.
Digest identity_of(const JsonNode& item) {
  return Digest::of(with_references(item, [](const std::string&) { return true; }));
}

}  // namespace

void RecordingFile::add(std::string item) {
  locked([&] { waiting_.push_back(std::move(item)); });
  flush();
}

void RecordingFile::flush() {
  if (const ProcessLock lock; waiting_.empty()) return;
  make_folders(folder_of(path_));
  if (access(path_.c_str(), F_OK) == 0 && !is_file(path_)) refuse("{} is not a plain file", path_);

  // Threads take turns by this name, so it must be the same before and after the file exists.
  const std::string folder = real_path(folder_of(path_)).value_or(folder_of(path_));
  const std::string path =
      real_path(path_).value_or(absolute_path(std::string(file_name_of(path_)), folder));
  if (eaccess(path.c_str(), W_OK) != 0 && errno == EACCES) {  // another user's, in a shared folder
    write_atomically(path, read_input(path, kMaxJsonBytes));
  }

  // The lock is on the file itself, as containers may share that and not its folder.
  const FileLock lock(path, kLockTimeout, [] { return false; }, FileLock::Afterwards::kKeepFile);
  if (lock.timed_out()) fail(JITNEY_ERROR_IO, "another process has kept {} locked for 5 s", path_);
  const File& file = lock.file();
  if (!file) fail_on_file("write", path_);
  bool has_room = true;
  while (true) {
    if (!read_new_lines(file)) {
      rewrite(file);
      if (!read_new_lines(file)) fail(JITNEY_ERROR_IO, "something else is writing {}", path_);
    }
    const std::string* next = nullptr;  // only the holder of the file's lock removes one
    locked([&] { next = waiting_.empty() ? nullptr : &waiting_.front(); });
    if (next == nullptr) break;
    if (!append(file, *next, kMaxRecordingBytes)) {
      has_room = false;
      append(file, kItemOfAFullRecording, kMaxJsonBytes);
    }
    locked([&] { waiting_.pop_front(); });
  }
  if (!has_room)
    refuse("{} would pass a manifest's size limit of {}", path_, byte_size_text(kMaxJsonBytes));
}

bool RecordingFile::read_new_lines(const File& file) {
  const uint64_t size = file.size();
  if (size > kMaxJsonBytes) return false;
  if (std::exchange(inode_, file.inode()) != file.inode() || size < items_end_) items_end_ = 0;
  uint64_t end = std::exchange(items_end_, 0);  // so that after a failure all is read again
  if (end == 0) {
    locked([&] {
      items_.clear();
      shared_texts_.clear();
    });
    if (file.read_at(0, kHead.size()) != kHead) return false;
    end = kHead.size();
  }
  const std::string text = file.read_at(end, size - end);
  if (!text.ends_with(kTail)) return false;
  for (std::string_view rest(text.data(), text.size() - kTail.size()); !rest.empty();) {
    if (!rest.starts_with(separator_at(end))) return false;
    rest.remove_prefix(kBetween.size());
    const std::string_view item = rest.substr(0, rest.find(kBetween));
    if (item.find('\n') != item.npos || !take_in(item)) return false;
    rest.remove_prefix(item.size());
    end += kBetween.size() + item.size();
  }
  items_end_ = end;
  return true;
}

bool RecordingFile::take_in(std::string_view line) {
  try {
    const JsonNode item = JsonNode::parse(line, path_);
    const Digest identity = identity_of(item);
    const SharedTexts texts = shared_texts_in(item);
    const ProcessLock lock;
    items_.insert(identity);
    for (const auto& [digest, text] : texts) shared_texts_.insert(digest);
    return true;
  } catch (const Error&) {
    return false;
  }
}

// The line is first a comment after the manifest's end. Four bytes then make it the last item. The
// next read_new_lines() takes it in, like anyone's.
bool RecordingFile::append(const File& file, std::string_view text, std::size_t max_bytes) {
  const JsonNode item = JsonNode::parse(text, path_);
  if (items_.contains(identity_of(item))) return true;
  const auto is_known = [&](const std::string& digest) { return shared_texts_.contains(digest); };
  const std::string line = formatted("#{}{}", with_references(item, is_known), kTail);
  const uint64_t size = file.size();
  if (size + line.size() > max_bytes) return false;
  try {
    file.write_at(size, line);
  } catch (const Error&) {
    file.truncate(size);
    throw;
  }
  file.write_at(size - kTail.size(), separator_at(size - kTail.size()));
  return true;
}

// For a new file, an earlier release's, one that was edited, or one whose writer was killed. It is
// written in place, since a rename would cut it off from its mounts.
void RecordingFile::rewrite(const File& file) const {
  const uint64_t size = file.size();
  if (size > kMaxJsonBytes) {
    refuse("{} is over the size limit of {}", path_, byte_size_text(kMaxJsonBytes));
  }
  std::string text(kHead);
  if (const std::string old_text = file.read_at(0, size); !trimmed(old_text).empty()) {
    const JsonNode manifest = JsonNode::parse(old_text, path_);
    manifest.expect_keys({"kernels"});
    for (const JsonNode& item : manifest["kernels"].items()) {
      identity_of(item);  // which refuses what is no item
      text.append(separator_at(text.size())).append(item.dump());
    }
  }
  text += kTail;
  // On a full disk this fails while the file is still whole.
  if (text.size() > size) file.write_at(size, std::string(text.size() - size, ' '));
  file.write_at(0, text);
  file.truncate(text.size());
}

}  // namespace jitney::core
