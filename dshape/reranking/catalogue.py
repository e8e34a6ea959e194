"""The re-rankers that dshape knows by name. Their modules are imported only when asked for."""

RERANKERS = {
    "distopt": "dshape.reranking.distopt:DistOpt",
}
