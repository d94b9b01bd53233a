"""The names that jitney has released, which test_frozen_api.py holds the package to.

Add what a release adds. Never change or remove anything.
"""

__version__: str

def get_prefix(): ...

# Errors
class Error(RuntimeError): ...
class CompileError(Error): ...
class NotCachedError(Error): ...
class UnavailableError(Error): ...

# Ops
def fused_store_index_k_cache(
    key,
    index_k_with_scale,
    out_cache_loc,
    page_size=64,
    *,
    scale_format="fp32",
    rounding="reciprocal",
): ...
def can_use_nsa_fused_store(key_dtype, indices_dtype, page_size): ...
def can_use_dsa_fused_store(key_dtype, indices_dtype, page_size): ...
def gather_index_k(
    index_k_with_scale, block_table, cu_seq_lens, key_out, scale_out, *, page_size=64
): ...
def store_mla_fp8(
    k_nope, k_rope, kv_cache, out_cache_loc, *, layout="linear", scale_format="fp32"
): ...
def load_cache_to_device_buffer_mla(
    top_k_tokens,
    device_buffer_tokens,
    host_cache_locs,
    device_buffer_locs,
    host_cache,
    device_buffer,
    top_k_device_locs,
    req_pool_indices,
    seq_lens,
    lru_slots,
    item_size_bytes,
    num_top_k,
    hot_buffer_size,
    page_size=1,
    block_size=256,
    num_real_reqs=None,
    miss_src=None,
    miss_dst=None,
    miss_count=None,
    skip_io=False,
    *,
    host_cache_v=None,
    device_buffer_v=None,
    counters=None,
): ...
def load_cache_to_device_buffer_dsv4_mla(
    top_k_tokens,
    device_buffer_tokens,
    host_cache_locs,
    device_buffer_locs,
    host_cache,
    device_buffer,
    top_k_device_locs,
    req_pool_indices,
    seq_lens,
    lru_slots,
    item_size_bytes,
    num_top_k,
    hot_buffer_size,
    page_size=1,
    block_size=256,
    num_real_reqs=None,
    miss_src=None,
    miss_dst=None,
    miss_count=None,
    skip_io=False,
    *,
    counters=None,
): ...
def copy_cache_planned_mla(
    *,
    miss_src,
    miss_dst,
    miss_count,
    num_real_reqs,
    host_cache,
    device_buffer,
    item_size_bytes,
    num_blocks=4,
    block_size=1024,
    is_dsv4_layout=False,
    skip_io=False,
    host_cache_v=None,
    device_buffer_v=None,
): ...
def transfer_cache_dsv4_mla(
    src_ptrs,
    dst_ptrs,
    src_indices,
    dst_indices,
    block_size=1024,
    *,
    item_size_bytes=None,
    src_rows=None,
    dst_rows=None,
    num_blocks=None,
): ...
def admit_requests(
    req_pool_indices, seq_lens, device_buffer_tokens, lru_slots, *, hot_buffer_size=None
): ...
def release_requests(
    req_pool_indices, device_buffer_tokens, lru_slots, *, hot_buffer_size=None
): ...

# Graphs
class SparsityScheduler:
    buckets: object
    n_vis_max: object
    n_buckets: object
    min_tokens: object
    def __init__(self, n_vis_max, n_buckets=10, min_tokens=32): ...
    def get_bucket_idx(self, n): ...
    def snap_to_bucket(self, n): ...
    def summary(self): ...
    def warmup(self, model_forward_fn, sample_inputs_fn, n_warmup=3): ...
    def replay(self, bucket_idx, new_inputs): ...
    def statistics(self): ...
    def close(self): ...
    def __enter__(self): ...
    def __exit__(self, *exception): ...

def make_scheduler(n_vis_max, n_buckets=10, min_tokens=32): ...

class StaticAttentionMetadata:
    slot_mapping: object
    paged_kv_indptr: object
    paged_kv_indices: object
    paged_kv_last_page_len: object
    qo_indptr: object
    q_cu_seq_lens: object
    kv_cu_seq_lens: object
    kv_seq_lens_host: object
    is_prefill: object
    is_chunked_prefill: object
    dp_token_counts: object
    dp_is_decode: object
    def __init__(
        self,
        slot_mapping,
        paged_kv_indptr,
        paged_kv_indices,
        paged_kv_last_page_len,
        *,
        qo_indptr=None,
        q_cu_seq_lens=None,
        kv_cu_seq_lens=None,
        kv_seq_lens_host=None,
        is_prefill=False,
        is_chunked_prefill=False,
        dp_token_counts=(),
        dp_is_decode=(),
    ): ...

class DecodeGraphRunner:
    max_batch: object
    buckets: object
    real_sequences: object
    real_tokens: object
    model: object
    device: object
    max_model_len: object
    dp_size: object
    dp_rank: object
    num_decoding_tokens: object
    def __init__(
        self,
        model,
        device,
        max_batch,
        max_model_len=8192,
        dp_size=1,
        dp_rank=0,
        decode_batch_size_limit=None,
        num_decoding_tokens=1,
        *,
        page_size=1,
        pad_slot=0,
        pad_page=0,
    ): ...
    def warmup(self, device=None): ...
    def choose_bucket(self, num_tokens, dp_token_counts=None, dp_is_decode=None): ...
    def can_execute(self, input_ids, dp_token_counts=None, dp_is_decode=None): ...
    def execute(self, input_ids, positions, metadata): ...
    def stage(self, input_ids, positions, metadata): ...
    def launch(self): ...
    def statistics(self): ...
    def close(self): ...
    def __enter__(self): ...
    def __exit__(self, *exception): ...

def gather_dp_counts(num_tokens, *, is_decode, group=None): ...
def decode_ladder(max_size, *, multiple_of=1): ...
def linear_ladder(max_size, *, count=10, min_size=32, multiple_of=1): ...
def explicit_ladder(sizes, *, multiple_of=1): ...
def fitted_ladder(sizes, *, count=10, max_size=None, multiple_of=1, costs=()): ...

# Shared inputs
def share_input_buffer(name, tensor): ...
def release_input_buffers(name=None): ...
def set_input_buffer_sharing(enabled): ...

class ForwardInputBuffers:
    def share_buffers(self): ...
    def _share_one_buffer(self, name, tensor): ...
    def __init__(self): ...

# Kernels and the cache
class Kernel:
    def __init__(
        self,
        code=None,
        entry=None,
        *,
        source=None,
        defines=None,
        options=(),
        include_paths=(),
        headers=None,
        device=None,
        arch=None,
    ): ...
    def done(self): ...
    def wait(self): ...
    def info(self): ...
    def cubin(self): ...
    def launch(
        self,
        *args,
        grid,
        block,
        shared_bytes=0,
        cluster=1,
        cooperative=False,
        dependent=False,
        stream=None,
    ): ...

def configure(
    *,
    cache_dir=None,
    cache_layers=(),
    max_cache_bytes=None,
    strict=None,
    record=None,
    nvrtc=None,
    toolkit_include=(),
    compile_threads=None,
    lock_timeout_ms=None,
): ...
def prewarm(
    manifests=(),
    *,
    model=None,
    kernels=(),
    arch=(),
    hot_buffer_sizes=(),
    page_sizes=(),
    queries=(),
    jobs=None,
    dry_run=False,
    progress=None,
): ...
def statistics(): ...
def recording(): ...
def diagnose(): ...
def list_ops(): ...
def read_model(path): ...
def cache_entries(): ...
def cache_stats(): ...
def cache_verify(): ...
def cache_prune(max_size=None): ...
def cache_export(path): ...
def cache_import(path): ...
