// Runs a grid on the CPU: a fiber for each thread, one cluster at a time, in a seeded order that
// lets warps run as far ahead of each other as their barriers allow.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "runtime/cuda/function.hpp"

namespace jitney::emulator {

/// Throws std::runtime_error if threads wait for each other for good, or let the next kernel start
/// when they may not.
void run_grid(const core::cuda::LaunchShape& shape, uint64_t seed, bool may_let_next_start,
              const std::function<void()>& kernel);

// The rest is for the thread that is running.

int thread_index();
int block_index();
int block_count();

using LaneValues = std::array<uint64_t, 32>;
/// Waits for all 32 lanes, and returns what each brought.
const LaneValues& exchange_in_warp(uint64_t value);

void sync_block();
void cluster_arrive();
void cluster_wait();
void yield();

/// Kernels run one after another here, but in a dependent launch each thread must still call this.
void wait_for_previous_kernel();
void expect_previous_kernel_awaited();
void let_next_kernel_start();

/// Starts as garbage. The launch must have asked for at least `bytes`.
void* shared_memory(std::size_t bytes);

}  // namespace jitney::emulator
