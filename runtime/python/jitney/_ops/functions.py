# Generated from kernels/<op>/description.py by `python3 -m tools.opgen`.
"""The ops' functions. docs/reference/ops.md explains them.

They run on the current stream of their tensors' framework, and can be captured in a graph. An input
whose strides a kernel cannot take is copied; such an output raises ValueError.
"""

from typing import Literal

from jitney import _native
from jitney._types import Tensor


def fused_store_index_k_cache(
    key: Tensor,
    index_k_with_scale: Tensor,
    out_cache_loc: Tensor,
    page_size: int = 64,
    *,
    scale_format: Literal["fp32", "ue8m0", "mxfp8"] = "fp32",
    rounding: Literal["reciprocal", "divide"] = "reciprocal",
    num_shards: int = 1,
    shard: int = 0,
    saturate_nan: bool = False,
) -> None:
    """Quantises indexer keys to FP8 and stores them, with their scales, in a paged cache.

    A page of P tokens holds P x 128 bytes of e4m3 and then P fp32 scales. Location x is position
    x % P of page x / P. With amax a key's largest absolute value, in fp32 and without fast-math:

        scale = max(amax, 1e-4) / 448
        byte  = e4m3(value * (1 / scale))    rounded to nearest-even, saturating at 448

    The scale format ue8m0, which DeepSeek's configs ask for, rounds the scale up to a power of two
    and still stores it as fp32. mxfp8 rounds likewise, and stores its exponent, with bias 127, in
    each of the four bytes; a manifest covers it with ue8m0. The rounding "divide" makes the byte
    e4m3(value / scale).

    A NaN is left out of amax, and stored as NaN unless `saturate_nan` is set. A key that is not
    finite affects no other. A location of -1 is skipped, and any other outside the cache is a
    fault. If one is repeated, its own bytes are unspecified.

    Args:
        key: bf16, fp16 or fp32 [N, 128]; or any shape that flattens to it
        index_k_with_scale: out: uint8 [pages, 132 * page_size]
        out_cache_loc: index [N]; each token's place; -1 is skipped
        page_size: tokens in a page, a power of two; default 64
        scale_format: 'fp32', 'ue8m0' or 'mxfp8'
        rounding: 'reciprocal' or 'divide'; the first gives SGLang's bytes, and the second vLLM's
        num_shards: pools that share the locations; x is row x / num_shards; default 1
        shard: this pool's number; it takes x if x % num_shards equals it; default 0
        saturate_nan: a NaN is stored as 448
    """
    _native.store_index_k(
        key,
        index_k_with_scale,
        out_cache_loc,
        page_size,
        scale_format,
        rounding,
        num_shards,
        shard,
        saturate_nan,
    )


def gather_index_k(
    index_k_with_scale: Tensor,
    block_table: Tensor,
    cu_seq_lens: Tensor,
    key_out: Tensor,
    scale_out: Tensor,
    *,
    page_size: int = 64,
) -> None:
    """Copies sequences out of the indexer's paged cache into dense rows.

    Output rows cu_seq_lens[b] to cu_seq_lens[b + 1] - 1 get the keys and scales of sequence b,
    whose pages are listed in row b of `block_table`. The tokens of a page outside the cache or the
    table give zeros. If the outputs are longer than the sequences, the surplus rows are left alone;
    if they are shorter, the surplus tokens are dropped. Zeros and dropped tokens are faults.

    Args:
        index_k_with_scale: uint8 [pages, 132 * page_size]
        block_table: int32 [B, n]; the pages of each sequence
        cu_seq_lens: int32 [B + 1]; the cumulative lengths
        key_out: out: uint8 or e4m3 [T, 128]
        scale_out: out: fp32 or uint8 [T] or [T, 1]; as uint8, [T, 4]
        page_size: tokens in a page, a power of two; default 64
    """
    _native.gather_index_k(
        index_k_with_scale,
        block_table,
        cu_seq_lens,
        key_out,
        scale_out,
        page_size,
    )


def store_mla_fp8(
    k_nope: Tensor,
    k_rope: Tensor,
    kv_cache: Tensor,
    out_cache_loc: Tensor,
    *,
    layout: Literal["linear", "dsv4"] = "linear",
    scale_format: Literal["fp32", "ue8m0"] = "fp32",
    pool_page_size: int | None = None,
    item_size_bytes: int = 656,
    location_map: Tensor | None = None,
    num_shards: int = 1,
    shard: int = 0,
    skip_location_zero: bool = False,
    scale_by_reciprocal: bool = False,
    saturate_nan: bool = False,
) -> None:
    """Quantises MLA latents to FP8 and stores them, with their scales and RoPE values, as KV rows.

    `k_nope` and `k_rope` may be slices of one tensor. The latent is cut into equal tiles, each with
    one scale, and a byte is e4m3(value * (1 / scale)). With amax a tile's largest absolute value,
    the scale is:

        linear, fp32     amax / 448
        linear, ue8m0    max(amax / 448, 1e-4), rounded up to a power of two, as in FlashMLA
        dsv4             max(amax, 1e-4) / 448, rounded up to a power of two

    A linear row is 512 e4m3 values, 4 fp32 scales and 64 bf16 values. With a `k_rope` of [N, 0], it
    has zeros for those 64, as in vLLM, or ends after the scales if `item_size_bytes` is 528. A dsv4
    row is 448 e4m3 values and 64 bf16 values, with 8 scale bytes stored apart: 7 exponents with
    bias 127, and a zero.

    With `scale_by_reciprocal`, an fp32 scale can be one float above amax / 448, and 1 / scale is
    the GPU's approximate division, so a CPU's result may differ at a rounding tie.

    A NaN is left out of amax, and stored as NaN. A tile whose fp32 scale is zero or subnormal
    stores zeros. With `saturate_nan`, a NaN is stored as 448 (0x7E), and so is each zero of a tile
    whose scale is 0, since 0 times infinity is NaN. A row that is not finite affects no other.

    A token's location x, from `out_cache_loc`, goes through these steps:
    1. With `location_map`, x becomes location_map[x].
    2. With `skip_location_zero`, the token is skipped if x is now 0, where some engines send
       padding.
    3. The token is skipped unless x % num_shards is `shard`. Its row is x / num_shards.
    A token whose x is or becomes -1 is skipped. Any other x outside the map, or row outside the
    pool, is a fault. If a location is repeated, its own bytes are unspecified.

    Args:
        k_nope: bf16 [N, 512]; [N, 448] for the dsv4 layout
        k_rope: bf16 [N, 64]; stored unchanged; [N, 0] gives a linear row zeros
        kv_cache: out: any dtype; linear rows have item_size_bytes
        out_cache_loc: index [N]; each token's place; -1 is skipped
        layout: 'linear' or 'dsv4'
        scale_format: 'fp32' or 'ue8m0'; the dsv4 layout always has powers of two
        pool_page_size: P, a power of two, in the dsv4 layout; default what the shape shows
        item_size_bytes: of a linear row; 528 leaves the RoPE values out; default 656
        location_map: optional: index [n]; location x stands for its entry x
        num_shards: pools that share the locations; x is row x / num_shards; default 1
        shard: this pool's number; it takes x if x % num_shards equals it; default 0
        skip_location_zero: location 0, once mapped, marks padding and is skipped
        scale_by_reciprocal: divides as Triton does: an fp32 scale is amax * (1 / 448), and 1 /
            scale approximate
        saturate_nan: a NaN is stored as 448
    """
    _native.store_mla_fp8(
        k_nope,
        k_rope,
        kv_cache,
        out_cache_loc,
        layout,
        scale_format,
        pool_page_size,
        item_size_bytes,
        location_map,
        num_shards,
        shard,
        skip_location_zero,
        scale_by_reciprocal,
        saturate_nan,
    )


def load_cache_to_device_buffer_mla(
    top_k_tokens: Tensor,
    device_buffer_tokens: Tensor,
    host_cache_locs: Tensor,
    device_buffer_locs: Tensor,
    host_cache: Tensor,
    device_buffer: Tensor,
    top_k_device_locs: Tensor,
    req_pool_indices: Tensor,
    seq_lens: Tensor,
    lru_slots: Tensor,
    item_size_bytes: int,
    num_top_k: int,
    hot_buffer_size: int,
    page_size: int = 1,
    block_size: int = 256,
    num_real_reqs: Tensor | None = None,
    miss_src: Tensor | None = None,
    miss_dst: Tensor | None = None,
    miss_count: Tensor | None = None,
    skip_io: bool = False,
    *,
    host_cache_v: Tensor | None = None,
    device_buffer_v: Tensor | None = None,
    counters: Tensor | None = None,
    num_layers: int | None = None,
    workspace: Tensor | None = None,
    policy: Literal["lru", "frequency"] = "lru",
    always_report: bool = False,
) -> None:
    """Makes the selected tokens resident in each request's buffer, and says where they are.

    docs/reference/ops.md explains the state and the LRU policy, and numbers the steps of a call. L
    is a request's length. The rules below complete that page.

    Several queries. L includes the Q drafts, and the slots from H on hold the newest tokens: with
    S = max(H, L - Q), a token t >= S is in slot H + t - S, without a tag. A draft t below H is in
    slot t. Misses are ordered by query and then by column, and one that several queries share is
    copied once.

    Blocks. With a `sparse_block_size` of S, `top_k_tokens` is [B, n] and K is n * S, which is also
    a manifest's top_k. Column i selects token S * top_k_tokens[b, i / S] + i % S, and gives -1 if
    the block is negative or the token is at or past L. Slots, tags and plans are still those of
    single tokens, and there is one query. In a short request every column counts, and not only the
    first L, since the partial block may come before full ones: the blocks [2, 0, 1] of 128 give all
    tokens of a request of 300.

    The frequency policy. A slot's entry of `lru_slots` is 256 * count + age. Any contents are
    valid, so hisparse_reset serves both policies; but reset a request before it goes back to LRU.
    Let lg(v) be (float_as_int(float(v)) >> 20) - 1016, which is about 8 log2(v). Let sel(a, b) be
    the number of tokens from a to b that the step selects, with all tokens taken modulo 2^17. In
    place of the LRU order:
    1. If L is a multiple of 8, every slot does count -= (count + 4) >> 3.
    2. A hit sets age to 0 and adds 4 to count. A spare slot adds 1 to age. Both stop at 255.
    3. An empty slot has the priority 0, and a spare one with the tag x has
       64 + lg(count + 1) - lg(age) + (3 * lg(1 + sel(x - 12, x + 3)) >> 2) + 4 * sel(x - 2, x - 1).
    4. The victims are the spare slots of least priority, with ties in slot order. The m-th miss
       takes the m-th victim in slot order, with an age of 0 and a count of 4.

    Unusual input.
    - A token outside [0, L), or past the width of `host_cache_locs`, gives -1, changes nothing, and
      counts as invalid.
    - A repeated token counts once, at its first column. All its columns get the same row.
    - A miss whose host or device row is outside its pool takes its slot, copies nothing, and counts
      as invalid. Its tag, result and plan entry are -1.
    - Bad LRU entries, repeated tags, or a state row that a batch names twice make that request's
      result unspecified, but the kernel ends and stays in bounds.
    - An invalid token or miss, and an overflow, are faults unless `counters` counts them, which it
      does for long requests. A token of -1 and the end of a partial block are no faults.
    - The plan's count is 0 for padding and for short requests.

    Args:
        top_k_tokens: int32 [B, K] or [B, Q, K]; what each of Q queries selects
        device_buffer_tokens: in and out: int32 [R, >= H]; the token in each slot, or -1
        host_cache_locs: int64 [R, max length]; each token's host row
        device_buffer_locs: int32 [R, >= H + Q]; each slot's device row
        host_cache: any dtype, in pinned host memory; all rows
        device_buffer: out: any dtype; receives the rows that miss
        top_k_device_locs: out: int32 of the same shape; each token's device row, or -1
        req_pool_indices: index [B]; each request's row in the [R, ...] tables
        seq_lens: index [B]; each request's length
        lru_slots: in and out: int16 [R, H]; the policy's state
        item_size_bytes: of a linear row; the dsv4 layout ignores it
        num_top_k: K
        hot_buffer_size: H
        page_size: for SGLang's callers; it never changes a result; default 1
        block_size: for SGLang's callers; it never changes a result; default 256
        num_real_reqs: optional: int32 [1]; later rows of the batch are padding. It is read when the
            kernel runs
        miss_src: optional, out: int64 [B, >= Q K]; the plan: each miss's host row
        miss_dst: optional, out: int32 [B, >= Q K]; the plan: each miss's device row
        miss_count: optional, out: int32 [B]; the plan: each request's misses
        skip_io: resolve, but copy nothing
        host_cache_v: optional: any dtype, in pinned host memory; a second pool with the same rows,
            for models with separate K and V
        device_buffer_v: optional, out: any dtype; goes with host_cache_v
        counters: optional, out: int64 [4]; adds hits, misses, overflows, invalid entries
        num_layers: the pools' first axis counts this many layers; default no such axis
        workspace: optional, out: uint8 [>= 16 B Q K]; lets a large batch order its copies by
            address
        policy: 'lru' or 'frequency'
        always_report: bad data is raised even though `counters` counts it
    """
    _native.hisparse_load(
        top_k_tokens,
        top_k_device_locs,
        req_pool_indices,
        seq_lens,
        device_buffer_tokens,
        device_buffer_locs,
        lru_slots,
        host_cache_locs,
        host_cache,
        device_buffer,
        num_real_reqs,
        host_cache_v,
        device_buffer_v,
        miss_src,
        miss_dst,
        miss_count,
        counters,
        item_size_bytes,
        num_top_k,
        hot_buffer_size,
        "linear",  # layout
        skip_io,
        None,  # pool_page_size
        num_layers,
        workspace,
        policy,
        None,  # sparse_block_size
        always_report,
    )


def load_cache_to_device_buffer_dsv4_mla(
    top_k_tokens: Tensor,
    device_buffer_tokens: Tensor,
    host_cache_locs: Tensor,
    device_buffer_locs: Tensor,
    host_cache: Tensor,
    device_buffer: Tensor,
    top_k_device_locs: Tensor,
    req_pool_indices: Tensor,
    seq_lens: Tensor,
    lru_slots: Tensor,
    item_size_bytes: int,
    num_top_k: int,
    hot_buffer_size: int,
    page_size: int = 1,
    block_size: int = 256,
    num_real_reqs: Tensor | None = None,
    miss_src: Tensor | None = None,
    miss_dst: Tensor | None = None,
    miss_count: Tensor | None = None,
    skip_io: bool = False,
    *,
    counters: Tensor | None = None,
    pool_page_size: int | None = None,
    num_layers: int | None = None,
    workspace: Tensor | None = None,
    policy: Literal["lru", "frequency"] = "lru",
    always_report: bool = False,
) -> None:
    """`load_cache_to_device_buffer_mla` for pools in DeepSeek-V4's pages.

    Args:
        top_k_tokens: int32 [B, K] or [B, Q, K]; what each of Q queries selects
        device_buffer_tokens: in and out: int32 [R, >= H]; the token in each slot, or -1
        host_cache_locs: int64 [R, max length]; each token's host row
        device_buffer_locs: int32 [R, >= H + Q]; each slot's device row
        host_cache: any dtype, in pinned host memory; all rows
        device_buffer: out: any dtype; receives the rows that miss
        top_k_device_locs: out: int32 of the same shape; each token's device row, or -1
        req_pool_indices: index [B]; each request's row in the [R, ...] tables
        seq_lens: index [B]; each request's length
        lru_slots: in and out: int16 [R, H]; the policy's state
        item_size_bytes: of a linear row; the dsv4 layout ignores it
        num_top_k: K
        hot_buffer_size: H
        page_size: for SGLang's callers; it never changes a result; default 1
        block_size: for SGLang's callers; it never changes a result; default 256
        num_real_reqs: optional: int32 [1]; later rows of the batch are padding. It is read when the
            kernel runs
        miss_src: optional, out: int64 [B, >= Q K]; the plan: each miss's host row
        miss_dst: optional, out: int32 [B, >= Q K]; the plan: each miss's device row
        miss_count: optional, out: int32 [B]; the plan: each request's misses
        skip_io: resolve, but copy nothing
        counters: optional, out: int64 [4]; adds hits, misses, overflows, invalid entries
        pool_page_size: P, a power of two, in the dsv4 layout; default what the shape shows
        num_layers: the pools' first axis counts this many layers; default no such axis
        workspace: optional, out: uint8 [>= 16 B Q K]; lets a large batch order its copies by
            address
        policy: 'lru' or 'frequency'
        always_report: bad data is raised even though `counters` counts it
    """
    _native.hisparse_load(
        top_k_tokens,
        top_k_device_locs,
        req_pool_indices,
        seq_lens,
        device_buffer_tokens,
        device_buffer_locs,
        lru_slots,
        host_cache_locs,
        host_cache,
        device_buffer,
        num_real_reqs,
        None,  # host_cache_v
        None,  # device_buffer_v
        miss_src,
        miss_dst,
        miss_count,
        counters,
        item_size_bytes,
        num_top_k,
        hot_buffer_size,
        "dsv4",  # layout
        skip_io,
        pool_page_size,
        num_layers,
        workspace,
        policy,
        None,  # sparse_block_size
        always_report,
    )


def load_blocks_to_device_buffer_mha(
    top_k_blocks: Tensor,
    device_buffer_tokens: Tensor,
    host_cache_locs: Tensor,
    device_buffer_locs: Tensor,
    host_cache_k: Tensor,
    host_cache_v: Tensor,
    device_buffer_k: Tensor,
    device_buffer_v: Tensor,
    top_k_device_locs: Tensor,
    req_pool_indices: Tensor,
    seq_lens: Tensor,
    lru_slots: Tensor,
    item_size_bytes: int,
    hot_buffer_size: int,
    sparse_block_size: int,
    page_size: int = 1,
    block_size: int = 256,
    num_real_reqs: Tensor | None = None,
    skip_io: bool = False,
    *,
    counters: Tensor | None = None,
    workspace: Tensor | None = None,
    always_report: bool = False,
) -> None:
    """`load_cache_to_device_buffer_mla` for selected blocks of tokens, with separate K and V.

    Args:
        top_k_blocks: int32 [B, n]; the blocks that each request selects
        device_buffer_tokens: in and out: int32 [R, >= H]; the token in each slot, or -1
        host_cache_locs: int64 [R, max length]; each token's host row
        device_buffer_locs: int32 [R, >= H + Q]; each slot's device row
        host_cache_k: any dtype, in pinned host memory; all rows
        host_cache_v: any dtype, in pinned host memory; all rows
        device_buffer_k: out: any dtype; receives the rows that miss
        device_buffer_v: out: any dtype; receives the rows that miss
        top_k_device_locs: out: int32 [B, >= n * sparse_block_size]; each token's device row, or -1
        req_pool_indices: index [B]; each request's row in the [R, ...] tables
        seq_lens: index [B]; each request's length
        lru_slots: in and out: int16 [R, H]; the policy's state
        item_size_bytes: of a linear row; the dsv4 layout ignores it
        hot_buffer_size: H
        sparse_block_size: the tokens in a block
        page_size: for SGLang's callers; it never changes a result; default 1
        block_size: for SGLang's callers; it never changes a result; default 256
        num_real_reqs: optional: int32 [1]; later rows of the batch are padding. It is read when the
            kernel runs
        skip_io: resolve, but copy nothing
        counters: optional, out: int64 [4]; adds hits, misses, overflows, invalid entries
        workspace: optional, out: uint8 [>= 16 B Q K]; lets a large batch order its copies by
            address
        always_report: bad data is raised even though `counters` counts it
    """
    if not sparse_block_size:
        raise ValueError(f"sparse_block_size: expected at least 1, got {sparse_block_size}")
    _native.hisparse_load(
        top_k_blocks,  # top_k_tokens
        top_k_device_locs,
        req_pool_indices,
        seq_lens,
        device_buffer_tokens,
        device_buffer_locs,
        lru_slots,
        host_cache_locs,
        host_cache_k,  # host_cache
        device_buffer_k,  # device_buffer
        num_real_reqs,
        host_cache_v,
        device_buffer_v,
        None,  # miss_src
        None,  # miss_dst
        None,  # miss_count
        counters,
        item_size_bytes,
        None,  # num_top_k
        hot_buffer_size,
        "linear",  # layout
        skip_io,
        None,  # pool_page_size
        None,  # num_layers
        workspace,
        "lru",  # policy
        sparse_block_size,
        always_report,
    )


def copy_cache_planned_mla(
    *,
    miss_src: Tensor,
    miss_dst: Tensor,
    miss_count: Tensor,
    num_real_reqs: Tensor | None,
    host_cache: Tensor,
    device_buffer: Tensor,
    item_size_bytes: int,
    host_cache_v: Tensor | None = None,
    device_buffer_v: Tensor | None = None,
    num_blocks: int = 4,
    pool_page_size: int | None = None,
    num_layers: int | None = None,
    block_size: int = 1024,
    is_dsv4_layout: bool = False,
    skip_io: bool = False,
) -> None:
    """Makes the copies that a load recorded, between another layer's pools.

    Those pools must number their rows as the planning layer's do. An entry with a -1 is skipped.
    Any other row outside its pool is a fault, and so is a count past the plan's width.

    Args:
        miss_src: index [B, n]; each miss's host row
        miss_dst: int32 [B, n]; each miss's device row
        miss_count: int32 [B]; each request's misses
        num_real_reqs: optional: int32 [1]; later rows of the batch are padding. It is read when the
            kernel runs
        host_cache: any dtype, in pinned host memory; all rows
        device_buffer: out: any dtype; receives the rows that miss
        item_size_bytes: of a linear row; the dsv4 layout ignores it
        host_cache_v: optional: any dtype, in pinned host memory; a second pool with the same rows,
            for models with separate K and V
        device_buffer_v: optional, out: any dtype; goes with host_cache_v
        num_blocks: the most SMs to take; default 4
        pool_page_size: P, a power of two, in the dsv4 layout; default what the shape shows
        num_layers: the pools' first axis counts this many layers; default no such axis
        block_size: for SGLang's callers; it never changes a result; default 1024
        is_dsv4_layout: the pools are in DeepSeek-V4's pages
        skip_io: do nothing
    """
    if skip_io:
        return
    _native.hisparse_copy(
        miss_src,
        miss_dst,
        miss_count,
        num_real_reqs,
        host_cache,
        device_buffer,
        host_cache_v,
        device_buffer_v,
        item_size_bytes,
        "dsv4" if is_dsv4_layout else "linear",  # layout
        num_blocks,
        pool_page_size,
        num_layers,
    )


def transfer_cache_dsv4_mla(
    src_ptrs: Tensor,
    dst_ptrs: Tensor,
    src_indices: Tensor,
    dst_indices: Tensor,
    block_size: int = 1024,
    *,
    item_size_bytes: int | None = None,
    src_rows: int | None = None,
    dst_rows: int | None = None,
    num_blocks: int | None = None,
    src_strides: Tensor | None = None,
    dst_strides: Tensor | None = None,
    pool_page_size: int | None = None,
) -> None:
    """Copies rows in every layer, to the host or from it.

    Row src_indices[i] goes to row dst_indices[i] in each layer's pool. Indices of [layers, N] give
    each layer rows of its own. The default number of SMs fills the link to the host; for a transfer
    within the GPU, pass a larger `num_blocks`.

    Args:
        src_ptrs: uint64 or int64 [layers]; where the GPU finds each pool, aligned to 16 bytes. For
            a pinned pool, that is what cuMemHostGetDevicePointer() gives
        dst_ptrs: uint64 or int64 [layers]; likewise
        src_indices: index [N] or [layers, N]; the rows; a pair with a -1 is skipped
        dst_indices: index [N] or [layers, N]; likewise
        block_size: for SGLang's callers; it never changes a result; default 1024
        item_size_bytes: of a linear row; default none, for the dsv4 layout
        src_rows: rows in each pool; a later one is a fault; default no limit
        dst_rows: likewise; default no limit
        num_blocks: the most SMs to take; default 4
        src_strides: optional: int64 [layers, 2]; each pool's page stride and row stride in bytes;
            without it, the pools are dense
        dst_strides: optional: int64 [layers, 2]; each pool's page stride and row stride in bytes;
            without it, the pools are dense
        pool_page_size: rows in a page, a power of two; default 1, or 64 in the dsv4 layout
    """
    _native.hisparse_transfer(
        src_ptrs,
        dst_ptrs,
        src_indices,
        dst_indices,
        item_size_bytes,
        src_rows,
        dst_rows,
        "dsv4" if item_size_bytes is None else "linear",  # layout
        num_blocks,
        src_strides,
        dst_strides,
        pool_page_size,
    )


def admit_requests(
    req_pool_indices: Tensor,
    seq_lens: Tensor,
    device_buffer_tokens: Tensor,
    lru_slots: Tensor,
    *,
    hot_buffer_size: int | None = None,
) -> None:
    """Sets up the state rows of new requests.

    A request of at most H tokens holds token t in slot t. A longer one starts with none.

    The LRU order becomes 0 ... H - 1. A request that is admitted with at most H tokens, not
    counting drafts, gets the tags 0 ... H - 1, so its state is already right when it grows long. A
    longer one, and a released one, gets tags of -1. With a first axis of layers in both tables, one
    call serves all layers.

    Args:
        req_pool_indices: index [B]; each request's row in the [R, ...] tables
        seq_lens: index [B]; each request's length
        device_buffer_tokens: out: int32 [R, >= H] or [layers, R, >= H]
        lru_slots: out: int16 [R, H] or [layers, R, H]
        hot_buffer_size: H; default the last size of lru_slots
    """
    if seq_lens is None:
        raise TypeError("seq_lens: expected a tensor, got None")
    _native.hisparse_reset(
        req_pool_indices,
        seq_lens,
        device_buffer_tokens,
        lru_slots,
        hot_buffer_size,
    )


def release_requests(
    req_pool_indices: Tensor,
    device_buffer_tokens: Tensor,
    lru_slots: Tensor,
    *,
    hot_buffer_size: int | None = None,
) -> None:
    """Clears the state rows of finished requests.

    Args:
        req_pool_indices: index [B]; each request's row in the [R, ...] tables
        device_buffer_tokens: out: int32 [R, >= H] or [layers, R, >= H]
        lru_slots: out: int16 [R, H] or [layers, R, H]
        hot_buffer_size: H; default the last size of lru_slots
    """
    _native.hisparse_reset(
        req_pool_indices,
        None,  # seq_lens
        device_buffer_tokens,
        lru_slots,
        hot_buffer_size,
    )


def back_up_new_tokens(
    *,
    req_pool_indices: Tensor,
    seq_lens: Tensor,
    device_buffer_locs: Tensor,
    host_cache_locs: Tensor,
    device_ptrs: Tensor,
    host_ptrs: Tensor,
    item_size_bytes: int,
    hot_buffer_size: int,
    device_strides: Tensor | None = None,
    host_strides: Tensor | None = None,
    accepted: Tensor | None = None,
    num_real_reqs: Tensor | None = None,
    lost: Tensor | None = None,
    queries: int = 1,
    device_rows: int | None = None,
    host_rows: int | None = None,
    pool_page_size: int | None = None,
    layout: Literal["linear", "dsv4"] = "linear",
    num_blocks: int | None = None,
) -> None:
    """Copies each request's newest or accepted tokens from their slots to the host, in all layers.

    It takes the lengths and tables that the step's loads took, so it can be the last op of a graph.
    With `accepted`, only that many of each request's Q newest tokens are copied. Padding, and a
    request shorter than Q, are skipped.

    A token whose row is missing from a table, or lies outside its pool, cannot be kept, and sets
    `lost` to 1. In pinned memory, the host can read that flag without a copy. Without the flag
    it is a fault.

    Args:
        req_pool_indices: index [B]; each request's row in the [R, ...] tables
        seq_lens: index [B]; each request's length, as the step's loads got it
        device_buffer_locs: int32 [R, >= H + Q]; each slot's device row
        host_cache_locs: int64 [R, max length]; each token's host row
        device_ptrs: uint64 or int64 [layers]; where the GPU finds each pool, aligned to 16 bytes.
            For a pinned pool, that is what cuMemHostGetDevicePointer() gives
        host_ptrs: uint64 or int64 [layers]; likewise
        item_size_bytes: of a linear row; the dsv4 layout ignores it
        hot_buffer_size: H
        device_strides: optional: int64 [layers, 2]; each pool's page stride and row stride in
            bytes; without it, the pools are dense
        host_strides: optional: int64 [layers, 2]; each pool's page stride and row stride in bytes;
            without it, the pools are dense
        accepted: optional: index [B]; how many of the Q newest tokens to keep
        num_real_reqs: optional: int32 [1]; later rows of the batch are padding. It is read when the
            kernel runs
        lost: optional, out: int32 [1], in pinned host memory; set to 1 if a token has no row in its
            pools; may be on the GPU too
        queries: Q, the tokens that the step added to each request; default 1
        device_rows: rows in each device pool; default no limit
        host_rows: rows in each host pool; default no limit
        pool_page_size: rows in a page, a power of two; default 1, or 64 in the dsv4 layout
        layout: 'linear' or 'dsv4'
        num_blocks: the most SMs to take; default 4
    """
    _native.hisparse_backup(
        req_pool_indices,
        seq_lens,
        device_buffer_locs,
        host_cache_locs,
        device_ptrs,
        host_ptrs,
        device_strides,
        host_strides,
        accepted,
        num_real_reqs,
        lost,
        item_size_bytes,
        hot_buffer_size,
        queries,
        device_rows,
        host_rows,
        pool_page_size,
        layout,
        num_blocks,
    )


def load_paged(
    *,
    top_k_tokens: Tensor,
    top_k_device_locs: Tensor,
    request_ids: Tensor,
    req_pool_indices: Tensor,
    device_buffer_tags: Tensor,
    lru_slots: Tensor,
    host_block_table: Tensor,
    slot_block_table: Tensor,
    host_cache: Tensor,
    device_buffer: Tensor,
    item_size_bytes: int,
    resident_block_table: Tensor | None = None,
    num_real_queries: Tensor | None = None,
    strided_locs: Tensor | None = None,
    valid_counts: Tensor | None = None,
    miss_src: Tensor | None = None,
    miss_dst: Tensor | None = None,
    miss_count: Tensor | None = None,
    counters: Tensor | None = None,
    overflows: Tensor | None = None,
    hot_buffer_size: int | None = None,
    queries: int = 1,
    page_size: int | None = None,
    page_stride: int | None = None,
) -> None:
    """Makes the selected tokens resident in a cache with block tables.

    A page is P consecutive tokens of a request, and a block is P consecutive rows of a pool: row
    block * P + offset. Both pools are whole blocks of linear rows, and the device pool may have
    gaps between its blocks. Row n of the batch is a query of request b = request_ids[n], whose
    state is in row req_pool_indices[b]. The number of a request's queries may change between a
    graph's replays. Slot s is at offset s % P of the block slot_block_table[b, s / P].

    1. A token of a resident page gives its row there, and touches no state.
    2. Otherwise, a token without a host block gives -1.
    3. The others are hits and misses under hisparse_load's LRU policy, over all the request's
       queries in order. The op copies the misses' rows.

    For example, take P = 2, host blocks [4, 7, 0], resident blocks [0, 0, 6], slot blocks [3, 1],
    tags [-1, -1, 9, -1] and the order [0, 1, 2, 3]. The selection [5, 1, 2, -1] gives
    [13, 2, 6, -1]: token 5 is resident, 1 is host row 9 and a hit, and 2 is host row 14, which
    takes slot 0. The tags become [14, -1, 9, -1], and the order [1, 3, 0, 2].

    Outputs.
    - `strided_locs` is for an attention kernel that reads the pool's memory as flat rows.
    - Without an overflow, `valid_counts` is the number of a query's results that are not -1.
    - hisparse_copy takes the plan as it is. A request's misses fill its first row, then the next.
      The plan is also this op's workspace: with one, a large batch makes its copies in the order of
      the host's addresses, which is faster.
    - In `counters`, the later uses of a miss that queries share are hits, and resident tokens count
      nothing.

    Unusual input.
    - A row whose request or state row is -1 is padding, which gives -1 and counts of 0. Any other
      outside the tables gives the same, and is a fault.
    - If a request selects more than H distinct host rows, the misses that find no slot are
      overflows. None occurs if H >= Q K.
    - A request's queries after its first Q get resident rows only. Their tokens on the host are
      overflows.
    - The token of a slot whose block is outside the pool is an overflow. A miss that takes such a
      slot leaves -1 in its tag and in the plan.
    - A table has no block for a negative token, or for one past its width. A resident or host block
      outside its pool counts as 0. A token other than -1 that has no block is a fault.
    - An overflow is a fault unless `overflows` counts it.
    - Bad LRU entries, repeated tags, or a state row that two runs of queries use make those results
      unspecified, but the kernel ends and stays in bounds.

    Args:
        top_k_tokens: int32 [N, K]; what each query selects
        top_k_device_locs: out: int32 [N, K]; each token's device row, or -1
        request_ids: int32 [N]; each query's request, whose queries are adjacent
        req_pool_indices: index [B]; each request's row in the [R, ...] tables
        device_buffer_tags: in and out: int32 [R, >= H]; the host row in each slot, or -1
        lru_slots: in and out: int16 [R, H]; the slots, oldest first
        host_block_table: int32 [B, pages]; each page's host block, or 0
        slot_block_table: int32 [B, >= H / P]; the device blocks of the slots
        host_cache: any dtype, in pinned host memory; all rows
        device_buffer: out: any dtype; receives the rows that miss
        item_size_bytes: of a row
        resident_block_table: optional: int32 [R, pages]; the device block of each page that is on
            the GPU, or 0
        num_real_queries: optional: int32 [1]; later queries are padding. It is read when the kernel
            runs
        strided_locs: optional, out: int32 [N, K]; the results as block * page_stride + offset
        valid_counts: optional, out: int32 [N]; each query's tokens that are in either pool
        miss_src: optional, out: int32 [N, >= K]; the plan: each miss's host row
        miss_dst: optional, out: int32 [N, >= K]; the plan: each miss's device row
        miss_count: optional, out: int32 [N]; the plan: the entries in each of its rows
        counters: optional, out: int64 or uint64 [2]; adds hits and misses
        overflows: optional, out: int64 [1], in pinned host memory; adds the results that are -1 for
            want of a slot; may be on the GPU too
        hot_buffer_size: H; default the last size of lru_slots
        queries: Q, the most queries of a request; default 1
        page_size: P, the tokens in a page, a power of two; default what the pools show
        page_stride: rows from one block to the next in strided_locs; default P
    """
    _native.hisparse_load_paged(
        top_k_tokens,
        top_k_device_locs,
        request_ids,
        req_pool_indices,
        device_buffer_tags,
        lru_slots,
        host_block_table,
        slot_block_table,
        host_cache,
        device_buffer,
        resident_block_table,
        num_real_queries,
        strided_locs,
        valid_counts,
        miss_src,
        miss_dst,
        miss_count,
        counters,
        overflows,
        item_size_bytes,
        hot_buffer_size,
        queries,
        page_size,
        page_stride,
    )


def invalidate_host_blocks(
    *,
    tag_ptrs: Tensor,
    req_pool_indices: Tensor,
    stale_blocks: Tensor,
    state_rows: int,
    hot_buffer_size: int,
    page_size: int,
) -> None:
    """Empties the slots of a paged load that hold rows of stale host blocks, in all layers.

    In each of the given requests, a tag t becomes -1 if stale_blocks[t / P] is not 0. A state row
    of -1 is skipped, and a block past the end of `stale_blocks` is not stale.

    Args:
        tag_ptrs: uint64 or int64 [layers]; where the GPU finds each layer's device_buffer_tags, a
            dense int32 [R, H]
        req_pool_indices: index [B]; each request's row in the [R, ...] tables
        stale_blocks: uint8 [host blocks]; not 0 for a block whose bytes change
        state_rows: R
        hot_buffer_size: H
        page_size: P, the rows in a block
    """
    _native.hisparse_invalidate(
        tag_ptrs,
        req_pool_indices,
        stale_blocks,
        state_rows,
        hot_buffer_size,
        page_size,
    )


def load_with_drafts(
    *,
    top_k_tokens: Tensor,
    top_k_device_locs: Tensor,
    req_pool_indices: Tensor,
    seq_lens: Tensor,
    device_buffer_tokens: Tensor,
    device_buffer_locs: Tensor,
    slot_ages: Tensor,
    scratch_locs: Tensor,
    host_cache_locs: Tensor,
    host_cache: Tensor,
    device_buffer: Tensor,
    miss_src: Tensor,
    miss_dst: Tensor,
    miss_count: Tensor,
    item_size_bytes: int,
    num_real_reqs: Tensor | None = None,
    num_layers: int | None = None,
    skip_io: bool = False,
) -> None:
    """Makes the selections of a request's draft tokens resident, even if they outnumber its slots.

    H is the width of `slot_ages`, and the E extra slots are what `device_buffer_tokens` has beyond
    that. A new request starts with ages of 0, and either token t in slot t < H or tags of -1. No
    two of the first H slots may bear the same tag. The op never writes an extra slot: put each
    draft in one before the call, with its tag, and copy accepted tokens to the host after it. Until
    a request first misses, the op changes none of its tags, so an accepted token t < H can go in
    slot t.

    The first rule that applies gives a column its result:
    1. A token outside [0, its query's length) gives -1.
    2. A token among its query's last E that is the tag of an extra slot gives the first such slot's
       row.
    3. A token that is the tag of a slot below H gives that slot's row. The slot is a hit, and the
       others are spare.
    4. A token whose host row is outside the pool gives -1.
    5. Any other token is a miss. It is copied once, and all its columns get the same row.

    Misses are numbered by their first columns, query after query. A hit's age becomes 0. A spare's
    grows by 1, up to 30, and an empty slot's is 31. The victims are the oldest spares, with ties in
    slot order, one for each miss. Miss m takes the m-th victim in slot order, with age 0. When the
    spares run out, the other misses take the scratch rows in order, and miss again in the next
    call. Every result holds its token's bytes until then. Equal calls on equal state give equal
    results.

    For example, H = 4, the tags are [0, 1, 2, 3, 29, 30, 31, 32], and slot s has row 10 + s. Three
    queries of lengths 31, 32 and 33 select [1, 7], [7, 31] and [32, 9]. They get [11, 10], [10, 16]
    and [17, 12], and the first four tags become [7, 1, 9, 3].

    The plan's tensors are required, because from 8 requests on, and on GPUs before sm_90, a second
    launch makes the copies from them. Calls on one stream can share them, and a shared layer can
    replay them with hisparse_copy.

    A padded row, or one whose state row is outside the tables, gives 0 in every column and a count
    of 0. A slot whose row is outside the device pool holds no token and takes none. A miss whose
    scratch row is outside it gives -1, and has -1 on both sides of its plan entry. A result
    of -1 is a fault, except for a token of -1 and in the columns past a query's length.

    Args:
        top_k_tokens: int32 [B, Q, K]; what each of Q queries selects
        top_k_device_locs: out: int32 [B, Q, K]; each token's device row, or -1; 0 in a padded row
        req_pool_indices: index [B]; each request's row in the [R, ...] tables
        seq_lens: index [B Q]; each query's length
        device_buffer_tokens: in and out: int32 [R, H + E]; the token in each slot, or -1. The last
            E slots are the caller's
        device_buffer_locs: int32 [R, >= H + E]; each slot's device row
        slot_ages: in and out: int32 [R, H]; the calls since each slot was used; zeros for a new
            request
        scratch_locs: int32 [R, >= Q K - H]; device rows for the misses that find no slot
        host_cache_locs: int64 [R, max length]; each token's host row
        host_cache: any dtype, in pinned host memory; all rows
        device_buffer: out: any dtype; receives the rows that miss
        miss_src: out: int64 [B, >= Q K]; the plan: each miss's host row
        miss_dst: out: int32 [B, >= Q K]; the plan: each miss's device row
        miss_count: out: int32 [B]; the plan: each request's misses
        item_size_bytes: of a linear row; the dsv4 layout ignores it
        num_real_reqs: optional: int32 [1]; later rows of the batch are padding. It is read when the
            kernel runs
        num_layers: the pools' first axis counts this many layers; default no such axis
        skip_io: make the plan, but copy nothing
    """
    _native.hisparse_load_drafts(
        top_k_tokens,
        top_k_device_locs,
        req_pool_indices,
        seq_lens,
        device_buffer_tokens,
        device_buffer_locs,
        slot_ages,
        scratch_locs,
        host_cache_locs,
        host_cache,
        device_buffer,
        miss_src,
        miss_dst,
        miss_count,
        num_real_reqs,
        item_size_bytes,
        num_layers,
        skip_io,
    )


def store_mla_bf16(
    k_nope: Tensor,
    k_rope: Tensor,
    kv_cache: Tensor,
    out_cache_loc: Tensor,
    *,
    location_map: Tensor | None = None,
    num_shards: int = 1,
    shard: int = 0,
    skip_location_zero: bool = False,
) -> None:
    """Stores MLA latents and their RoPE values, unchanged, as KV rows.

    A token's location is mapped, skipped and sharded as in store_mla_fp8.

    Args:
        k_nope: bf16 [N, 512]
        k_rope: bf16 [N, 64]; or [N, 0]
        kv_cache: out: any dtype; rows of 1152 bytes, or 1024 without RoPE
        out_cache_loc: index [N]; each token's place; -1 is skipped
        location_map: optional: index [n]; location x stands for its entry x
        num_shards: pools that share the locations; x is row x / num_shards; default 1
        shard: this pool's number; it takes x if x % num_shards equals it; default 0
        skip_location_zero: location 0, once mapped, marks padding and is skipped
    """
    _native.store_mla_bf16(
        k_nope,
        k_rope,
        kv_cache,
        out_cache_loc,
        location_map,
        num_shards,
        shard,
        skip_location_zero,
    )


def norm_rope_store_index_k(
    key: Tensor,
    index_k_with_scale: Tensor,
    out_cache_loc: Tensor,
    *,
    weight: Tensor,
    bias: Tensor,
    eps: float,
    cos_sin_cache: Tensor,
    positions: Tensor,
    page_size: int = 64,
    rope_pairs: Literal["adjacent", "halves"] = "adjacent",
    hadamard: bool = False,
) -> None:
    """Applies LayerNorm and RoPE to indexer keys, and stores them as FP8 in a paged cache.

    The bytes depend on the order of operations, which is SGLang's. All is fp32. To fold n sums, add
    entry i + n/2 to entry i, and repeat until one is left. To rotate (a, b) by a cosine c and a
    sine s, take a' = fma(a, c, -(b * s)) and b' = fma(a, s, b * c).

    1. Add each 4 adjacent values from left to right, fold the 32 sums, and divide by 128. d is the
       key less that mean.
    2. In each 4, add the squares of d from left to right with fma, and fold.
       r = rsqrt(sum / 128 + eps).
    3. y = fma(d * r, weight, bias).
    4. Rotate the first 64 values. Angle i turns the values 2i and 2i + 1. If `rope_pairs` is
       "halves", it turns i and i + 32, and b' is fma(b, c, a * s).
    5. With `hadamard`, replace each (low, high) by (low + high, low - high) at the distances 1, 2,
       ... 64, and multiply by 128^-0.5.
    6. Round to bf16, and store as store_index_k does by default, except that a NaN becomes 448.

    rsqrt is the GPU's approximation, so a CPU's result may differ in a few bytes.

    Args:
        key: bf16 [N, 128]; RoPE turns the first 64 values
        index_k_with_scale: out: uint8 [pages, 132 * page_size]
        out_cache_loc: index [N]; each token's place; -1 is skipped
        weight: fp32 [128]
        bias: fp32 [128]
        eps: added to the norm's mean square; positive
        cos_sin_cache: fp32 [n, 64]; 32 cosines, then 32 sines
        positions: index [N]; each token's row of angles; -1 is skipped
        page_size: tokens in a page, a power of two; default 64
        rope_pairs: 'adjacent' or 'halves'
        hadamard: a Hadamard transform follows the RoPE
    """
    _native.norm_rope_store_index_k(
        key,
        index_k_with_scale,
        out_cache_loc,
        weight,
        bias,
        eps,
        cos_sin_cache,
        positions,
        page_size,
        rope_pairs,
        hadamard,
    )


def norm_rope_store_mla(
    kv: Tensor,
    kv_cache: Tensor,
    out_cache_loc: Tensor,
    *,
    weight: Tensor,
    eps: float,
    freqs_cis: Tensor,
    positions: Tensor,
    pool_page_size: int | None = None,
) -> None:
    """Applies RMSNorm and RoPE to tokens, and stores them as KV rows in the dsv4 layout.

    The bytes depend on the order of operations, which is SGLang's. All is fp32, and folding,
    rotating and rsqrt are as in norm_rope_store_index_k.

    1. Take fma(x1, x1, x0 * x0) of each adjacent pair. Fold each run of 32 pairs, and then the 8
       results. r = rsqrt(sum / 512 + eps).
    2. y = (x * r) * weight.
    3. Quantise the first 448 values straight from fp32. Rotate the last 64 in adjacent pairs, and
       round them to bf16.

    A NaN is stored as 448, or among the bf16 values as NaN. A row's eighth scale byte is left as it
    was, where store_mla_fp8 writes a zero. For a complex table of angles in PyTorch, pass
    torch.view_as_real(freqs_cis).

    Args:
        kv: bf16 [N, 512]; RoPE turns the last 64 values, in adjacent pairs
        kv_cache: out: any dtype
        out_cache_loc: index [N]; each token's place; -1 is skipped
        weight: bf16 [512]
        eps: added to the norm's mean square; positive
        freqs_cis: fp32 [n, 32, 2]; each angle's cosine and sine
        positions: index [N]; each token's row of angles; -1 is skipped
        pool_page_size: P, a power of two, in the dsv4 layout; default what the shape shows
    """
    _native.norm_rope_store_mla(
        kv,
        kv_cache,
        out_cache_loc,
        weight,
        eps,
        freqs_cis,
        positions,
        pool_page_size,
    )
