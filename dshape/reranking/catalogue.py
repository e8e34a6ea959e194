"""The re-rankers that dshape knows by name. Their modules are imported only when asked for."""

RERANKERS = {
    "auto": "dshape.reranking.auto:Auto",
    "distopt": "dshape.reranking.distopt:DistOpt",
}
