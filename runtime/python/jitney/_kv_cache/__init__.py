"""SparseKVCache, which is the library's KV cache for PyTorch."""
