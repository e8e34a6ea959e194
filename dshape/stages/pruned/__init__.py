"""The pruned plan: only promising pairs are compared. `docs/methods/pruning.md` says how."""
