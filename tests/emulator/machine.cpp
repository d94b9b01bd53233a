#include "tests/emulator/machine.hpp"

#include <algorithm>
#include <deque>
#include <span>
#include <stdexcept>
#include <vector>

#include "tests/emulator/fiber.hpp"
#include "tools/reference/workload.hpp"

namespace jitney::emulator {
namespace {

constexpr int kWarpSize = std::tuple_size_v<LaneValues>;

class Barrier {
 public:
  explicit Barrier(int threads) : threads_(threads) {}

  /// Returns the phase to wait for the end of.
  int arrive() {
    const int phase = phase_;
    ++arrived_;
    release_if_complete();
    return phase;
  }

  /// As on the GPU, a barrier no longer waits for a thread that has ended.
  void leave() {
    --threads_;
    release_if_complete();
  }

  [[nodiscard]] int phase() const { return phase_; }

 private:
  void release_if_complete() {
    if (arrived_ < threads_) return;
    arrived_ = 0;
    ++phase_;
  }

  int threads_;
  int arrived_ = 0;
  int phase_ = 0;
};

struct Block;

struct Warp {
  Barrier barrier{kWarpSize};  // nobody leaves: a collective without all its lanes is a fault
  std::array<LaneValues, 2> values{};  // a lane may start an exchange while others read the last
  const Block* block = nullptr;
  int stuck_at = -1;  // the sum of the block's and the cluster's phases when no lane could run
};

struct Block {
  int index;
  Barrier barrier;
  reference::Bytes shared;
};

struct Thread {
  int index = 0;
  Block* block = nullptr;
  Warp* warp = nullptr;
  Fiber* fiber = nullptr;
  const Barrier* awaited = nullptr;
  int awaited_phase = 0;
  int cluster_phase = 0;
  bool may_overtake = false;  // the previous kernel
  bool ended = false;

  [[nodiscard]] bool runnable() const {
    return !ended && (awaited == nullptr || awaited->phase() != awaited_phase);
  }
};

struct Cluster {
  const std::function<void()>& kernel;
  bool may_let_next_start;
  int grid_blocks;
  Barrier barrier;
  std::vector<Block> blocks;
  std::vector<Warp> warps;
  std::vector<Thread> threads;
  Thread* running;
  const char* fault;
};

thread_local Cluster* cluster = nullptr;

void wait_for(const Barrier& barrier, int phase) {
  cluster->running->awaited = &barrier;
  cluster->running->awaited_phase = phase;
  yield();
}

// An exception cannot leave a fiber, so the scheduler throws it, and never comes back.
void fault(const char* reason) {
  cluster->fault = reason;
  yield();
}

void thread_main() {
  cluster->kernel();
  expect_previous_kernel_awaited();
  cluster->running->ended = true;
  cluster->running->block->barrier.leave();
  cluster->barrier.leave();
}

Fiber& fiber_for(std::size_t thread) {
  thread_local std::deque<Fiber> fibers;
  while (fibers.size() <= thread) fibers.emplace_back(thread_main);
  return fibers[thread];
}

void start_thread(std::size_t number, const core::cuda::LaunchShape& shape) {
  const std::size_t block_threads = shape.block.x;
  Thread& thread = cluster->threads[number];
  thread.index = static_cast<int>(number % block_threads);
  thread.block = &cluster->blocks[number / block_threads];
  thread.warp = &cluster->warps[number / kWarpSize];
  thread.warp->block = thread.block;
  thread.may_overtake = shape.dependent;
  thread.fiber = &fiber_for(number);
  thread.fiber->rewind();
}

// Gives each lane that can run one turn, in a random order, and returns whether there was any.
bool step_warp(std::size_t warp, reference::Random& random) {
  Warp& state = cluster->warps[warp];
  const int phases = state.block->barrier.phase() + cluster->barrier.phase();
  if (state.stuck_at == phases) return false;
  const std::span lanes(&cluster->threads[warp * kWarpSize], kWarpSize);
  const uint64_t first = random.bits();
  const uint64_t odd_stride = random.bits() | 1;
  bool ran = false;
  for (int turn = 0; turn < kWarpSize; ++turn) {
    Thread& thread = lanes[(first + turn * odd_stride) % kWarpSize];
    if (!thread.runnable()) continue;
    thread.awaited = nullptr;
    cluster->running = &thread;
    thread.fiber->resume();
    if (cluster->fault != nullptr) throw std::runtime_error(cluster->fault);
    ran = true;
  }
  if (!ran) state.stuck_at = phases;
  return ran;
}

// A missing barrier shows when one warp or block gets far ahead, so each turn goes to the first
// warp that can run in an order that only changes now and then.
void run_cluster(reference::Random& random) {
  std::vector<int32_t> order = random.permutation(std::ssize(cluster->warps));
  const int64_t patience = int64_t{1} << random.below(12);
  const auto step = [&](int32_t warp) { return step_warp(warp, random); };
  while (std::ranges::any_of(order, step)) {
    if (random.one_in(patience)) random.shuffle<int32_t>(order);
  }
  if (!std::ranges::all_of(cluster->threads, &Thread::ended)) {
    throw std::runtime_error("deadlock: threads wait at a barrier that others never reach");
  }
}

}  // namespace

void run_grid(const core::cuda::LaunchShape& shape, uint64_t seed, bool may_let_next_start,
              const std::function<void()>& kernel) {
  reference::Random random(seed);
  const int block_threads = static_cast<int>(shape.block.x);
  const int blocks = static_cast<int>(shape.cluster.x);
  const int threads = blocks * block_threads;
  for (const int32_t number : random.permutation(shape.grid.x / blocks)) {
    Cluster current{.kernel = kernel,
                    .may_let_next_start = may_let_next_start,
                    .grid_blocks = static_cast<int>(shape.grid.x),
                    .barrier = Barrier(threads),
                    .warps = std::vector<Warp>(threads / kWarpSize),
                    .threads = std::vector<Thread>(threads)};
    for (int rank = 0; rank < blocks; ++rank) {
      current.blocks.push_back(
          {number * blocks + rank, Barrier(block_threads), random.bytes(shape.shared_bytes)});
    }
    cluster = &current;
    for (int thread = 0; thread < threads; ++thread) start_thread(thread, shape);
    run_cluster(random);
  }
  cluster = nullptr;
}

int thread_index() {
  return cluster->running->index;
}

int block_index() {
  return cluster->running->block->index;
}

int block_count() {
  return cluster->grid_blocks;
}

const LaneValues& exchange_in_warp(uint64_t value) {
  Warp& warp = *cluster->running->warp;
  LaneValues& values = warp.values[warp.barrier.phase() % 2];
  values[thread_index() % kWarpSize] = value;
  wait_for(warp.barrier, warp.barrier.arrive());
  return values;
}

void sync_block() {
  Barrier& barrier = cluster->running->block->barrier;
  wait_for(barrier, barrier.arrive());
}

void cluster_arrive() {
  cluster->running->cluster_phase = cluster->barrier.arrive();
  yield();  // those that this releases may now overtake it
}

void cluster_wait() {
  wait_for(cluster->barrier, cluster->running->cluster_phase);
}

void yield() {
  cluster->running->fiber->suspend();
}

void wait_for_previous_kernel() {
  cluster->running->may_overtake = false;
}

void expect_previous_kernel_awaited() {
  if (cluster->running->may_overtake) fault("a thread did not wait for the previous kernel");
}

void let_next_kernel_start() {
  expect_previous_kernel_awaited();
  if (!cluster->may_let_next_start) fault("the next kernel may read results that are not written");
}

void* shared_memory(std::size_t bytes) {
  reference::Bytes& shared = cluster->running->block->shared;
  if (bytes > shared.size()) fault("the kernel uses more shared memory than its launch asked for");
  return shared.data();
}

}  // namespace jitney::emulator
