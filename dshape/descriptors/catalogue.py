"""The descriptors that dshape knows by name. Their modules are imported only when asked for."""

VIEWS = {
    "cfd": "dshape.descriptors.cfd:CFD",
    "cfd256": "dshape.descriptors.shape.dense:CFD256",
    "bends": "dshape.descriptors.shape.dense:Bends",
    "harmonics": "dshape.descriptors.shape.dense:Harmonics",
    "affine": "dshape.descriptors.shape.elastic:Affine",
    "closed": "dshape.descriptors.shape.elastic:Closed",
    "inner": "dshape.descriptors.shape.elastic:Inner",
    "region": "dshape.descriptors.shape.elastic:Region",
    "size": "dshape.descriptors.measurements:Size",
    "brightness": "dshape.descriptors.measurements:Brightness",
    "psf10": "dshape.descriptors.psf:PSF10",
    "psf90": "dshape.descriptors.psf:PSF90",
    "fourier32": "dshape.descriptors.baselines:Fourier32",
    "fourier128": "dshape.descriptors.baselines:Fourier128",
    "lbp": "dshape.descriptors.baselines:LBP",
    "gray": "dshape.descriptors.baselines:Gray",
    "colour": "dshape.descriptors.colour:Colour",
    "covariance": "dshape.descriptors.colour:Covariance",
    "texture": "dshape.descriptors.texture:Texture",
    "junctions": "dshape.descriptors.texture:Junctions",
    "layout": "dshape.descriptors.texture:Layout",
    "embedding": "dshape.descriptors.embedding:Embedding",
    "vectors": "dshape.descriptors.vector:Vectors",
    "precomputed": "dshape.descriptors.vector:Precomputed",
}
"""Each view, and where its class lives."""

UNIT_WEIGHTS = {"size": 0.1, "brightness": 0.1}
"""What a weight of 1 stands for. A sum levels its views at their median distance, and one number
varies far more among neighbours than a shape's distance does: at full weight it decides alone."""

RECIPES: dict[str, str] = {
    "shape": "cfd256+0.6*bends+0.4*harmonics",
    "photo": "0.5*psf90+1.5*colour+covariance+0.75*texture+0.6*junctions+0.6*layout",
}
"""Names for sums of dense views, written as on the command line: `psf90+0.5*lbp`."""

REFINED: dict[str, tuple[tuple[str, ...], str]] = {
    "shape": (("affine", "closed", "inner", "region"), "dshape.descriptors.shape.fusion:Fusion"),
}
"""For a recipe that refines its shortlists: the costly views, and the `Refinement` class."""
