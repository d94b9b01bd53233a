#include "tests/cache/faults.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <string>

#include "runtime/os/file.hpp"

namespace jitney::testing {
namespace {

std::atomic<const Faults*> active{nullptr};

int failure(int error) {
  errno = error;
  return -1;
}

bool is_entry(int descriptor) {
  const auto path = core::real_path("/proc/self/fd/" + std::to_string(descriptor));
  return path && path->ends_with(".entry");
}

}  // namespace

Faults::Faults() {
  active = this;
}

Faults::~Faults() {
  active = nullptr;
}

extern "C" {

int __real_fcntl(int descriptor, int command, ...);
ssize_t __real_pread(int descriptor, void* to, size_t count, off_t offset);
ssize_t __real_write(int descriptor, const void* from, size_t count);
int __real_rename(const char* from, const char* to);

int __wrap_fcntl(int descriptor, int command, ...) {
  if (const Faults* faults = active; faults != nullptr && command == F_SETLK) {
    if (faults->locks_do_nothing) return 0;
    if (faults->lock_error != 0) return failure(faults->lock_error);
  }
  va_list arguments;
  va_start(arguments, command);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  return __real_fcntl(descriptor, command, argument);
}

ssize_t __wrap_pread(int descriptor, void* to, size_t count, off_t offset) {
  const Faults* faults = active;
  if (faults != nullptr && faults->entry_read_error != 0 && is_entry(descriptor)) {
    return failure(faults->entry_read_error);
  }
  return __real_pread(descriptor, to, count, offset);
}

ssize_t __wrap_write(int descriptor, const void* from, size_t count) {
  const Faults* faults = active;
  if (faults == nullptr || faults->write_error == 0) return __real_write(descriptor, from, count);
  __real_write(descriptor, from, count / 2);
  return failure(faults->write_error);
}

int __wrap_rename(const char* from, const char* to) {
  if (const Faults* faults = active) {
    if (faults->before_rename) faults->before_rename();
    if (faults->rename_error != 0) return failure(faults->rename_error);
  }
  return __real_rename(from, to);
}

}  // extern "C"
}  // namespace jitney::testing
