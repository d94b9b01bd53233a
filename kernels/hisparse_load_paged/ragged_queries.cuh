// A batch has a row for each query, and a request's rows are adjacent. Their number varies between
// a graph's replays, so every row has a cluster, and that of a request's first row serves them all.
#pragma once

#include "kernels/hisparse_load/selections.cuh"
#include "kernels/hisparse_load_paged/params.cuh"

namespace jitney::kernels::paged {

/// A row's request, and how many of its rows are on either side. Neither count passes Q.
struct Neighbours {
  i32 request;  // -1 for padding
  int before;
  int from_here;
};

template <class S>
JITNEY_DEVICE Neighbours neighbours_of(const HisparseLoadPagedParams& p, int row) {
  const i32 request = p.requests[row];
  const i32 real_rows = p.real_queries != nullptr ? *p.real_queries : p.query_count;
  const auto is_same = [&](u32 other) {  // without a branch, so that no load waits for another
    const bool exists = other < static_cast<u32>(p.query_count);
    return (p.requests[exists ? other : row] == request) && exists;
  };
  int before = 0;
  int from_here = 1;
  JITNEY_UNROLL
  for (int distance = 1; distance <= S::kQueries; ++distance) {
    if (is_same(row - distance) && before == distance - 1) ++before;
    if (distance < S::kQueries && is_same(static_cast<u32>(row) + distance) &&
        i64{row} + distance < real_rows && from_here == distance)
      ++from_here;
  }
  return {row < real_rows ? request : -1, before, from_here};
}

/// The rows that one cluster serves.
struct Queries {
  int first;
  int count;  // 0 if an earlier row's cluster serves this one
  u32 request;
  u32 state_row;
  bool padded;
  bool get_slots;
};

/// A row of padding, and one past its request's first Q, is served alone and without slots.
template <class S>
JITNEY_DEVICE Queries queries_from(const HisparseLoadPagedParams& p, int row) {
  const Neighbours own = neighbours_of<S>(p, row);
  const i64 state_row = p.faults.check(own.request, p.request_count, Fault::request)
                            ? p.state_rows[own.request]
                            : kPadding;
  if (!p.faults.check(state_row, i64{p.state_row_count}, Fault::request))
    return {.first = row, .count = 1, .padded = true};
  const int count = own.before == 0 ? own.from_here : 0;
  return {.first = row,
          .count = own.before == S::kQueries ? 1 : count,
          .request = static_cast<u32>(own.request),
          .state_row = static_cast<u32>(state_row),
          .get_slots = own.before == 0};
}

template <class S>
JITNEY_DEVICE int query_of(int i) {
  constexpr bool kInOneQuery = S::kColumnsPerQuery % S::kColumnsPerThread == 0;
  return static_cast<u32>(S::column(kInOneQuery ? 0 : i)) / S::kColumnsPerQuery;
}

/// Reads Q rows, or as many as the batch has left, without waiting to learn whose they are.
template <class S>
JITNEY_DEVICE void read_rows(const HisparseLoadPagedParams& p, int row, const i32* own_entries,
                             i32 (&tokens)[S::kColumnsPerThread]) {
  const int rows_left = p.query_count - row;
  if (S::kQueries == 1 || rows_left >= S::kQueries) {
    load::TokenSelection<S>::read(p.tokens, row, own_entries, tokens);
    return;
  }
  JITNEY_UNROLL
  for (int i = 0; i < S::kColumnsPerThread; ++i)
    tokens[i] = query_of<S>(i) < rows_left ? S::at(p.tokens, row, i) : -1;
}

}  // namespace jitney::kernels::paged
