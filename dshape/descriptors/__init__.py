"""Ways to describe and compare images. Arrays in, arrays out: no Dask, no Zarr."""
