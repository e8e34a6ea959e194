"""Re-rankers. Arrays in, arrays out: no Dask, no Zarr."""
