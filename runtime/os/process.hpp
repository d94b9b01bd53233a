// What makes the library safe to fork, and safe to exit, while other threads are inside it.
#pragma once

#include <cstddef>
#include <functional>
#include <mutex>

namespace jitney::core {

/// The one lock of the compiler and the caches. Having only one is what lets fork() take it, so
/// that a child inherits whole data and no held lock. Hold it briefly: never over I/O, a compile
/// or a caller's callback.
class ProcessLock {
 public:
  ProcessLock();

  /// Releases the lock until `ready` holds. Whoever makes it hold calls notify().
  void wait_until(const std::function<bool()>& ready);
  void notify() const;

 private:
  std::unique_lock<std::mutex> lock_;
};

/// The map's value, which `search` finds outside the lock on first need. Two threads may both
/// search, and then both get the first one's result.
template <class Map, class Search>
const typename Map::mapped_type& remembered(Map& map, const typename Map::key_type& key,
                                            const Search& search) {
  if (const ProcessLock lock; map.contains(key)) return map.at(key);
  auto found = search();
  const ProcessLock lock;
  return map.try_emplace(key, std::move(found)).first->second;
}

/// The same, but a result with a `problem` is not remembered, since its cause may pass.
template <class Map, class Search>
typename Map::mapped_type remembered_once_found(Map& map, const typename Map::key_type& key,
                                                const Search& search) {
  if (const ProcessLock lock; map.contains(key)) return map.at(key);
  auto found = search();
  return found.problem.empty() ? remembered(map, key, [&] { return found; }) : found;
}

/// Marks a thread as inside NVRTC, whose locks a child must not inherit, and whose statics exit()
/// must not destroy under it. Both wait for these scopes to end. Once exit() has begun, opening one
/// on another thread fails.
class CompilerScope {
 public:
  CompilerScope();
  CompilerScope(const CompilerScope&) = delete;
  CompilerScope& operator=(const CompilerScope&) = delete;
  ~CompilerScope();
};

/// While it lives, exit() writes a line to the pipe before it waits for the scopes.
class ExitNotice {
 public:
  explicit ExitNotice(int pipe);
  ExitNotice(const ExitNotice&) = delete;
  ExitNotice& operator=(const ExitNotice&) = delete;
  ~ExitNotice();

 private:
  int pipe_;
};

/// Makes an exit() on any thread wait for the scopes before it destroys the statics that exist now.
/// An exit() on the main thread always does.
void renew_exit_hook();

/// malloc keeps what is freed in the middle of its heap. Every few MiB, this makes it give that
/// back.
void note_freed_memory(std::size_t bytes);

}  // namespace jitney::core
