"""The descriptors that dshape knows by name. Their modules are imported only when asked for."""

VIEWS = {
    "cfd": "dshape.descriptors.cfd:CFD",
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

RECIPES: dict[str, str] = {
    "photo": "0.5*psf90+1.5*colour+covariance+0.5*texture+junctions+0.5*layout",
}
"""Names for sums of dense views, written as on the command line: `psf90+0.5*lbp`."""

REFINED: dict[str, tuple[tuple[str, ...], str]] = {}
"""For a recipe that refines its shortlists: the costly views, and the `Refinement` class."""
