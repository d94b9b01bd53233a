"""The executor, which keeps a CUDA graph for each bucket of batch sizes."""
