// Only a fiber's creation uses ucontext. Its switches make a system call each, which would be nine
// tenths of the emulator's time, and the sanitizers let no library longjmp change stacks.
#include "tests/emulator/fiber.hpp"

#include <ucontext.h>

namespace jitney::emulator {
namespace {

thread_local Fiber* newest = nullptr;  // makecontext passes on no pointer

// GCC does not allow it in a function that calls __builtin_setjmp.
[[gnu::noinline]] void jump_to(void** place) {
  __builtin_longjmp(place, 1);
}

}  // namespace

Fiber::Fiber(void (*body)()) : body_(body) {
  ucontext_t context{};
  getcontext(&context);
  context.uc_stack = {.ss_sp = stack_->data(), .ss_size = stack_->size()};
  makecontext(&context, stack_bottom, 0);
  newest = this;
  if (__builtin_setjmp(caller_.data()) == 0) setcontext(&context);
  rewind();
}

// It never returns, so its frame is there for every new beginning.
void Fiber::stack_bottom() {
  Fiber* const volatile fiber = newest;
  if (__builtin_setjmp(fiber->start_.data()) != 0) fiber->body_();
  jump_to(fiber->caller_.data());
}

void Fiber::resume() {
  if (__builtin_setjmp(caller_.data()) == 0) jump_to(next_.data());
}

void Fiber::suspend() {
  if (__builtin_setjmp(next_.data()) == 0) jump_to(caller_.data());
}

}  // namespace jitney::emulator
