"""The runtime's settings and cache, and your own kernels."""
