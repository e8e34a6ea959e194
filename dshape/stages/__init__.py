"""The pipeline's stages: the only code that builds Dask graphs."""
