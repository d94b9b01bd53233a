#pragma once

#include "kernels/hisparse_load/params.cuh"
#include "kernels/kv_cache/ledger.cuh"

namespace jitney::kernels::kv {

inline constexpr int kThreads = 1024;
/// For the kernels that spread a little work over many SMs.
inline constexpr int kFewThreads = 256;

/// Where each of a step's new tokens goes, or -1.
struct Locations {
  i64* rows;
  i64* keys;
};

struct BeginParams {
  Ledger ledger;
  Indices requests;
  Indices lengths;
  const i32* real_requests;  // or null
  i32 batch;
  bool compressed;
  StepRow* rows;
  Locations locations;
  FaultReport faults;
};

/// A block's shared memory: the requests whose tags it is about to write.
struct Spills {
  struct Spill {
    i32 request;
    i32 slots;
    i32 kept;  // the leading slots, which hold the tokens of their numbers
  };

  u32 step;  // or 0 if another is open
  u32 count;
  Spill of[kThreads];
};

struct LocateParams {
  StepRow* rows;
  Strided<const u8> where;  // no data: all
  Locations from;
  Locations to;  // either may be null
  i32 tokens;
  FaultReport faults;
};

struct LoadParams {
  Ledger ledger;
  const StepRow* rows;
  Selections<const i32> tokens;
  Selections<i32> results;
  i32 group;
  bool masked;  // the layer's store left out the rows that add nothing

  i32 table_bits;  // these three are as in HisparseLoadParams
  i32 cluster_bits;
  bool translation_bound;
  SwapPools pools;
  MissPlan<i32> plan;
  LoadCounters* counters;  // those of each group, and then their sums
  FaultReport faults;
};

/// A load evicts from so many of a request's slots, however many it has. They are enough for a step
/// in which every column misses.
JITNEY_HOST_DEVICE constexpr int window_for(int top_k, int queries) {
  return larger(power_of_two_at_least(larger(queries, 2) * top_k), kPageRows);
}

enum class Ending : u8 { complete, incomplete, abandoned };

struct EndParams {
  Ledger ledger;
  const StepRow* rows;
  const i64* locations;
  const Pool<u8>* device_pools;
  const Pool<u8>* host_pools;
  i32 batch;
  i32 layers;  // to back up
  Ending ending;
  bool masked;  // as for the load, in every layer
  const LoadCounters* counters;
  LoadCounters* counters_on_host;
  i32* lengths_on_host;
  FaultReport faults;
};

/// A run of rows, in each of several pools.
struct PoolRows {
  const Pool<u8>* pools;
  i32 first;
};

struct MoveParams {
  Ledger ledger;
  i32 request;
  PoolRows from;
  PoolRows to;
  bool to_slots;  // `to` counts tokens, and only those that are in place are moved
  i32 count;
  i32 layers;
  FaultReport faults;
};

struct ReadParams {
  Ledger ledger;
  const Pool<u8>* pool;
  i32 request;      // -1: the indices are rows of the pool
  i32 limit;        // the pool's rows, or the end of what this layer has of an unfinished prompt
  Indices indices;  // no data: they count up from `first`
  i64 first;
  i64 count;
  Table<u8> out;
  bool as_bf16;
  FaultReport faults;
};

/// What the host knows goes to the GPU in a kernel's parameters, which no copy has to wait for.
struct WriteParams {
  struct Run {
    i32* to;
    i64 count;
    i32 first;
    i32 step;
  };
  static constexpr int kMostRuns = 160;

  Run runs[kMostRuns];
  i32 count;
  FaultReport faults;
};

struct ResizeParams {
  struct Change {
    i32 request;
    i32 slots;
  };

  Ledger ledger;
  Change changes[kFewThreads];
  i32 count;
  u64 patience;  // in nanoseconds
  FaultReport faults;
};

enum class Event : u8 { admit, extend, truncate, fork, resume, filled, park, release };

struct SettleParams {
  Ledger ledger;
  Event event;
  i32 request;
  i32 length;    // what the caller says is stored
  i32 in_place;  // the tokens that the host is about to put into their slots, if it can
  i32 parent;
  i64 number;           // of this event among all
  i64* breaks_on_host;  // by request, the last event that left it broken
  FaultReport faults;
};

struct MeetParams {
  static constexpr int kMostRanks = 256;
  static constexpr int kWords = 2 * kMostRanks;

  Ledger ledger;
  u64* words;  // two for each rank, in the memory that they share
  i32 rank;
  i32 ranks;
  u32 call;       // a hash of the call and its arguments
  i32 request;    // or -1. The ranks must agree on its state too
  StepRow* rows;  // or else on these of a step
  i32 batch;
  u64 patience;
  FaultReport faults;
};

}  // namespace jitney::kernels::kv
