"""The steps from the bytes of a file to a silhouette. `dshape.inputs.images` is the way in."""
