// A request's life, outside its steps. Each call first checks all that could stop it, and only then
// changes anything. include/jitney/kv_cache.h says what they do.
#pragma once

#include <optional>
#include <vector>

#include "runtime/kv_cache/slots.hpp"
#include "runtime/kv_cache/transfers.hpp"

namespace jitney::core::kv {

class Requests {
 public:
  Requests(const Backend& backend, CUstream stream);

  int32_t admit(int64_t prompt_length, int64_t max_length, CUstream stream);
  void reserve(int64_t number, int64_t max_length, CUstream stream);
  void extend(int64_t number, int64_t length, int64_t new_length, CUstream stream);
  void truncate(int64_t number, int64_t length, CUstream stream);
  int32_t fork(int64_t number, int64_t length, int64_t max_length, CUstream stream);
  void park(int64_t number, int64_t length, CUstream stream);
  void resume(int64_t number, CUstream stream);
  void release(int64_t number, CUstream stream);

  void store_prompt(int64_t number, int64_t start, const jitney_kv_tokens& given, CUstream stream);
  void read(const jitney_kv_read_args& args, CUstream stream);

  [[nodiscard]] int64_t free_requests() const {
    return std::min(numbers_.free(), geometry_.seats() - running_);
  }
  [[nodiscard]] bool is_broken(int64_t number) const;
  [[nodiscard]] const Extents& host() const { return host_; }
  [[nodiscard]] const Extents& keys() const { return keys_; }
  [[nodiscard]] const Slots& slots() const { return slots_; }

 private:
  /// The tokens that admit or extend has announced, until every layer has them.
  struct Prompt {
    Span tokens;
    std::vector<Coverage> stored;
  };

  struct Request {
    int32_t number;
    int64_t room;
    int64_t sealed;  // a length that it has at least, and whose tokens only truncate may replace
    int64_t earlier_events;  // which concern its number's earlier owners
    bool parked = false;
    std::optional<Prompt> prompt;
  };

  Request& admitted(int64_t number);
  Request& running(int64_t number);
  /// Likewise, and with no prompt that is still to be stored.
  Request& ready(int64_t number);

  void expect_seat() const;
  void expect_number() const;
  void expect_extents(int64_t count) const;

  void grow(Request& request, int64_t room, CUstream stream);
  void share_slots(CUstream stream, int32_t leaving = kernels::kPadding);
  void begin_prompt(Request& request, Event event, Span tokens, CUstream stream);
  void end_prompt_if_stored(Request& request, CUstream stream);
  void declare_filled(const Request& request, CUstream stream);
  void take_up(const Request& request, Event event, int32_t parent, CUstream stream);
  [[nodiscard]] int64_t preloaded(const Request& request) const;
  void settle(SettleParams params, CUstream stream);

  [[nodiscard]] Transfers transfers(const Request& request, CUstream stream) const {
    return {backend_, host_, keys_, request.number, stream};
  }

  const Backend& backend_;
  const Geometry& geometry_;
  FreeList numbers_;
  std::vector<std::optional<Request>> requests_;
  int64_t running_ = 0;
  int64_t events_ = 0;
  Extents host_;
  Extents keys_;
  Slots slots_;
};

}  // namespace jitney::core::kv
