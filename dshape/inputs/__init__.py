"""Users' files, turned into items, pixels, silhouettes, tables and labels."""
