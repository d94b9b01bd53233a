#pragma once

#include <atomic>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <jitney/runtime.h>

namespace jitney::core {

/// Messages wait here until a caller's thread delivers them. A callback thus never runs on one of
/// the library's threads, where it could deadlock on an interpreter's lock or outlive its data.
class Log {
 public:
  Log(jitney_log_fn callback, void* user_data) : callback_(callback), user_data_(user_data) {}

  void info(std::string message) { post(JITNEY_LOG_INFO, std::move(message)); }

  /// Drops the message if there has been one on this topic.
  void warn_once(const std::string& topic, std::string message);

  /// Call it on a caller's thread, with no lock held.
  void deliver();

  /// Delivers what waits, and nothing after that.
  void close();

 private:
  void post(int32_t level, std::string message);

  std::atomic<jitney_log_fn> callback_;
  void* user_data_;
  std::vector<std::pair<int32_t, std::string>> waiting_;
  std::set<std::string> topics_;
};

/// Delivers the log when a call ends, whether it returns or throws.
class LogDelivery {
 public:
  explicit LogDelivery(Log& log) : log_(log) {}
  LogDelivery(const LogDelivery&) = delete;
  LogDelivery& operator=(const LogDelivery&) = delete;
  ~LogDelivery() { log_.deliver(); }

 private:
  Log& log_;
};

}  // namespace jitney::core
