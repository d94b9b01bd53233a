"""SparseKVCache, a whole HiSparse KV cache made of the ops."""
