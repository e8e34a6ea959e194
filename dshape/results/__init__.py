"""What is read from a finished store: search, scores and exports."""
