"""The descriptors that dshape knows by name. Their modules are imported only when asked for."""

VIEWS = {
    "cfd": "dshape.descriptors.cfd:CFD",
    "vectors": "dshape.descriptors.vector:Vectors",
    "precomputed": "dshape.descriptors.vector:Precomputed",
}
"""Each view, and where its class lives."""

RECIPES: dict[str, str] = {}
"""Names for sums of dense views, written as on the command line: `psf90+0.5*lbp`."""

REFINED: dict[str, tuple[tuple[str, ...], str]] = {}
"""For a recipe that refines its shortlists: the costly views, and the `Refinement` class."""
