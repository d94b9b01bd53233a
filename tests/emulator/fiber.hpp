#pragma once

#include <array>
#include <cstddef>
#include <memory>

namespace jitney::emulator {

/// Runs a function on a stack of its own, from which it can step out and be resumed.
class Fiber {
 public:
  explicit Fiber(void (*body)());
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// The next `resume` begins the function anew, wherever it had got to.
  void rewind() { next_ = start_; }

  /// Runs the function until it suspends or returns.
  void resume();

  /// From within the function: returns to the caller of `resume`.
  void suspend();

 private:
  using Place = std::array<void*, 5>;  // as __builtin_setjmp records it
  using Stack = std::array<std::byte, 64 << 10>;

  static void stack_bottom();

  void (*body_)();
  std::unique_ptr<Stack> stack_ = std::make_unique_for_overwrite<Stack>();
  Place start_{};
  Place next_{};
  Place caller_{};
};

}  // namespace jitney::emulator
