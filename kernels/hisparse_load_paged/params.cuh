#pragma once

#include "kernels/device/faults.cuh"
#include "kernels/hisparse_load/params.cuh"

namespace jitney::kernels {

struct PagedCounters {
  i64 hits;
  i64 misses;
};

/// The block of each page.
struct BlockTable {
  Table<const i32> blocks;
  i32 pages;
};

struct HisparseLoadPagedParams {
  // In these three a request is known by its first query, so both strides are a row's.
  Selections<const i32> tokens;
  Selections<i32> results;
  Selections<i32> strided_results;  // or no data
  Strided<i32> valid_counts;        // or no data
  Strided<const i32> requests;      // of each query
  Indices state_rows;               // of each request
  const i32* real_queries;          // or null
  i32 query_count;
  i32 request_count;
  i32 state_row_count;

  Table<i32> tags;
  Table<i16> lru;
  BlockTable host_pages;      // by request
  BlockTable resident_pages;  // by state row
  Table<const i32> slot_blocks;
  i32 page_bits;
  i32 page_stride;  // in strided_results

  i32 table_bits;  // these three are as in HisparseLoadParams
  i32 cluster_bits;
  bool translation_bound;
  SwapPools pools;
  MissPlan<i32> plan;  // a row for each query. A request's misses fill its first, and then the next
  PagedCounters* counters;  // or null
  i64* overflows;           // or null
  FaultReport faults;
};

/// What a block has counted of its request's columns, in shared memory.
struct alignas(16) PagedTally {
  static constexpr int kMostQueries = 64;

  u32 absent[kMostQueries];  // in each query, those with neither a resident page nor a host row
  u32 on_host;               // those that need a slot
};

}  // namespace jitney::kernels
