"""`describe`, `pairwise` and `rerank`: the same kernels, on the calling thread, with no store."""
