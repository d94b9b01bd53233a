// What a row of top_k_tokens selects. Either kind gives each thread the tokens of its columns.
#pragma once

#include "kernels/hisparse_load/block_state.cuh"

namespace jitney::kernels::load {

/// Column i selects the token in entry i.
template <class S>
struct TokenSelection {
  JITNEY_DEVICE static const i32* own_entries(const Selections<const i32>& all, int request) {
    return &S::at(all, request, 0);
  }

  JITNEY_DEVICE static void read(const Selections<const i32>& all, int request, const i32* own,
                                 i32 (&tokens)[S::kColumnsPerThread]) {
    if constexpr (S::kQueries == 1 || S::kColumnsPerQuery % S::kColumnsPerThread == 0) {
      Run<i32, S::kColumnsPerThread, S::kColumns> run;
      run.load(own);
      JITNEY_UNROLL
      for (int i = 0; i < S::kColumnsPerThread; ++i) tokens[i] = run[i];
    } else {  // a thread's columns may lie in two queries
      JITNEY_UNROLL
      for (int i = 0; i < S::kColumnsPerThread; ++i) {
        tokens[i] = S::has_column(i) ? S::at(all, request, i) : -1;
      }
    }
  }

  /// A short request's tokens come first, and what follows them is not a selection.
  JITNEY_DEVICE static bool is_filled(int i, i32 length) {
    return S::column(i) % S::kColumnsPerQuery < length;
  }

  /// Whether the column is within its query's request, which is one token shorter than the next's.
  JITNEY_DEVICE static bool is_due(int i, i32 length) {
    return is_filled(i, length - (S::kQueries - 1 - S::column(i) / S::kColumnsPerQuery));
  }

  /// For a token outside its request.
  JITNEY_DEVICE static bool is_padding(int i, i32 token, i32 length) {
    return token == kPadding || !is_due(i, length);
  }
};

/// Entry i selects a block of tokens, which become columns kBlock i and up.
template <class S, int kBlock>
struct BlockSelection {
  static_assert(S::kQueries == 1);

  JITNEY_DEVICE static const i32* own_entries(const Selections<const i32>& all, int request) {
    return all.data + request * all.request_stride;
  }

  JITNEY_DEVICE static void read(const Selections<const i32>& /*all*/, int /*request*/,
                                 const i32* blocks, i32 (&tokens)[S::kColumnsPerThread]) {
    JITNEY_UNROLL
    for (int i = 0; i < S::kColumnsPerThread; ++i) {
      const u32 column = S::column(i);
      const i64 block = S::has_column(i) ? blocks[column / kBlock] : kPadding;
      const i64 token = block * kBlock + column % kBlock;
      tokens[i] = in_range(token, i64{kMaxI32}) ? static_cast<i32>(token)
                  : block == kPadding           ? kPadding
                                                : kMaxI32;
    }
  }

  /// The last block, which is partial, may come before full ones.
  JITNEY_DEVICE static bool is_filled(int /*i*/, i32 /*length*/) { return true; }

  /// For a token outside its request. The end of a partial block is padding.
  JITNEY_DEVICE static bool is_padding(int i, i32 token, i32 length) {
    const int offset = S::column(i) % kBlock;
    return token == kPadding || S::column(i) - offset >= length || token - offset < length;
  }
};

}  // namespace jitney::kernels::load
