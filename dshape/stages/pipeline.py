"""The one path that every job takes, from listed sources to a generation ready to publish."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dshape.arrays import Arrays, count
from dshape.descriptors.refinement import Refinement
from dshape.errors import DamagedStore, InputError
from dshape.fingerprint import fingerprint
from dshape.job.job import Job
from dshape.progress import Skipped
from dshape.stages.amend import amend, is_worth_amending
from dshape.stages.compare import store_matrix
from dshape.stages.corpus import Corpus
from dshape.stages.describe import SHOWN_SKIPS
from dshape.stages.earlier import Earlier
from dshape.stages.fit import fit, has_outgrown, sample_positions
from dshape.stages.inventory import Inventory
from dshape.stages.items import Items, settle_items
from dshape.stages.plan import Plan, describe_chunk, make_plan
from dshape.stages.pruned.stage import Pruned, Pruning, pays_off
from dshape.stages.rank import rank_stored
from dshape.stages.ranking import Ranking
from dshape.stages.refine import publish_refined, refine
from dshape.stages.rerank import Reranking, rerank
from dshape.stages.runner import Runner
from dshape.stages.stream import stream
from dshape.store.group import Group
from dshape.store.manifest import Generation, Origin, Segment


@dataclass(frozen=True)
class Pipeline:
    """Each stage makes sure of its stored output, and computes only what is not intact."""

    runner: Runner
    job: Job
    chunk: int | None
    last: Generation | None
    shrink: int

    def run(
        self,
        origins: Sequence[Origin],
        known: Sequence[Segment],
        record_draft: Callable[[Segment], None],
    ) -> Generation:
        items, segments = self._describe(origins, known, record_draft)
        plan = make_plan(self.job, count(items.columns), self.chunk, self.shrink)
        progress = self.runner.monitor.progress
        progress.items, progress.plan = plan.items, plan.name
        groups = {
            "items": self._save("items", items.columns),
            "skipped": self._save("skipped", items.skipped),
        }
        corpus, fitted_on = self._fit(items, segments, groups["items"])
        groups["statistics"] = corpus.statistics_name
        found, recall = self._search(corpus, plan, items)
        groups |= found
        ranking = Ranking(corpus, self._group(groups["nearest"]), plan.list_length)
        ranking, refined = self._refine(ranking, plan, items)
        groups |= refined | self._rerank(ranking, plan)
        return Generation(
            job=self.job.record,
            origins=tuple(origins),
            segments=segments,
            items=plan.items,
            next_id=items.next_id,
            ruler=self.job.ruler,
            fitted_on=fitted_on,
            plan=plan.name,
            list_length=plan.list_length,
            groups=groups,
            recall=recall,
        )

    def _describe(
        self,
        origins: Sequence[Origin],
        known: Sequence[Segment],
        record_draft: Callable[[Segment], None],
    ) -> tuple[Items, tuple[Segment, ...]]:
        monitor = self.runner.monitor
        with monitor.stage("describe", "rows" if self.job.reads_table else "images"):
            inventory = Inventory(self.runner, self.job, known, self._describe_chunk, record_draft)
            shelves = [inventory.stock(origin) for origin in origins]
            if not any(shelf.names for shelf in shelves):
                raise InputError("no item would be left in the collection")
            items = settle_items(shelves, *self._last_items(), self.job)
            if self.job.reads_table and len(inventory.segments) > 1:
                inventory.refuse_mixed_lengths(items.columns["segment"])
            skipped = list(
                map(Skipped, *(c[:SHOWN_SKIPS].tolist() for c in items.skipped.values()))
            )
            monitor.progress.skipped, monitor.progress.skipped_count = skipped, count(items.skipped)
        if not count(items.columns):
            raise InputError(
                f"{origins[-1].source} has no usable image ({skipped[0].name}: {skipped[0].reason})"
            )
        return items, tuple(inventory.segments)

    def _describe_chunk(self, entries: int, row_bytes: int) -> int:
        return self.chunk or describe_chunk(self.job, entries, row_bytes, self.shrink)

    def _last_items(self) -> tuple[Arrays | None, int]:
        """The last generation's items, and the first id that is free."""
        if self.last is None:
            return None, 0
        try:
            names = ("name", "id", "digest", "key")
            return self._group(self.last.groups["items"]).read(names=names), self.last.next_id
        except DamagedStore:
            # A first generation's ids can be made again. Others are lost, and are not reused.
            return None, 0 if self.last.number == 1 else self.last.next_id

    def _fit(self, items: Items, segments: tuple[Segment, ...], name: str) -> tuple[Corpus, int]:
        keys = items.columns["key"]
        corpus = Corpus(self.runner.store, self.job.recipe, segments, len(keys), name, "")
        last, sample = None if items.all_replaced else self.last, sample_positions(keys)
        if last and last.ruler == self.job.ruler and not has_outgrown(last.fitted_on, sample):
            frozen = self._group(last.groups["statistics"])
            if frozen.intact():
                return replace(corpus, statistics_name=frozen.name), last.fitted_on
        group = self._group(f"statistics-{fingerprint(self.job.ruler, keys[sample])}")
        corpus = replace(corpus, statistics_name=group.name)
        if not group.intact():
            self.runner.call("describe", fit, corpus, sample)
        return corpus, len(sample)

    def _search(
        self, corpus: Corpus, plan: Plan, items: Items
    ) -> tuple[dict[str, str], float | None]:
        """The groups that hold the lists and, for the pruned plan, their recall."""
        runner, store = self.runner, self.runner.store
        pairs = fingerprint(corpus.statistics_name, items.columns["key"])
        name = f"nearest-{fingerprint(pairs, plan.name, plan.list_length, plan.kept)}"
        with runner.monitor.stage("compare", "pairs"):
            if plan.name == "pruned" and (pruned := self._prune(corpus, plan, items, name)):
                return pruned
            runner.monitor.expect(plan.items * (plan.items - 1) // 2)
            if plan.name != "stored":
                nearest = Group.resume(store, name, plan.items, plan.tile)
                # Pruned lists may lack a neighbour, so exact ones cannot begin from them.
                inexact = self.last and "graph" in self.last.groups
                earlier = None if inexact else self._earlier("nearest", name, corpus, items)
                stream(runner, corpus, plan, nearest, earlier)
                return {"nearest": name}, 1.0 if plan.name == "pruned" else None
            matrix = Group.resume(store, f"matrix-{pairs}", plan.items, plan.tile)
            store_matrix(
                runner, corpus, matrix, self._earlier("matrix", matrix.name, corpus, items)
            )
        with runner.monitor.stage("rank", "items", plan.items):
            nearest = Group.resume(store, name, plan.items, matrix.chunk)
            runner.fill("rank", nearest, rank_stored, corpus, matrix, plan.kept)
        return {"matrix": matrix.name, "nearest": name}, None

    def _prune(self, corpus: Corpus, plan: Plan, items: Items, exact: str) -> Pruned | None:
        """None where every pair has to be compared after all, or already has been."""
        target, last_groups = self.job.options.recall, self.last.groups if self.last else {}
        if not pays_off(plan, target) or self._group(exact).exists():
            return None
        pruning = Pruning(self.runner, corpus, plan, target, items.columns["key"], last_groups)
        return pruning.run(self._earlier("nearest", pruning.groups["nearest"], corpus, items))

    def _earlier(self, role: str, name: str, corpus: Corpus, items: Items) -> Earlier | None:
        """The last generation's group in this role, if it is whole and has the same ruler."""
        last = self.last
        if not last or last.groups["statistics"] != corpus.statistics_name:
            return None
        if last.groups.get(role, name) == name or not len(items.old_positions):
            return None
        group = Group.resume(self.runner.store, last.groups[role], last.items, 1)
        if self.runner.missing(group):
            return None
        positions = self._group(self._save("survivors", {"old_position": items.old_positions}))
        return Earlier(group, positions, len(items.old_positions))

    def _refine(self, dense: Ranking, plan: Plan, items: Items) -> tuple[Ranking, dict[str, str]]:
        if (refinement := self.job.recipe.refinement) is None:
            return dense, {}
        runner, name = self.runner, fingerprint(dense.name, refinement)
        with runner.monitor.stage("refine", "items", plan.items * refinement.sweeps):
            state = self._amended(dense, refinement, name, items) or refine(
                runner, dense, refinement, name, plan.refine_chunk
            )
            ranking = replace(dense, refined=state)
            refined = Group(runner.store, f"refined-{fingerprint(state.name)}", plan.items)
            if not runner.is_whole(refined):
                runner.call("refine", publish_refined, ranking, refined)
        return ranking, {"refinement": state.name, "refined": refined.name}

    def _amended(
        self, dense: Ranking, refinement: Refinement, name: str, items: Items
    ) -> Group | None:
        """The last generation's refinement brought up to date, where little has changed.

        The group's name ends in the number of changes since all items were refined together.
        """
        last, runner, total = self.last, self.runner, dense.corpus.count
        if not last or "refinement" not in last.groups:
            return None
        kind, last_name, number = last.groups["refinement"].split("-")
        known = len(items.old_positions)
        changed = (int(number) if kind == "amended" else 0) + total + last.items - 2 * known
        target = Group(runner.store, f"amended-{name}-{changed}", total)
        if kind == "amended" and last_name == name and runner.is_whole(target):
            runner.monitor.advance(total * refinement.sweeps, resumed=True)
            return target
        unchanged = (last.job, last.list_length) == (self.job.record, dense.length)
        if last_name == name or not (unchanged and is_worth_amending(total, changed)):
            return None
        old_items = self._group(last.groups["items"])
        earlier = self._earlier("refinement", target.name, dense.corpus, items)
        if not earlier or not old_items.intact():
            return None
        runner.call("refine", amend, dense, refinement, earlier, old_items, target)
        runner.monitor.advance(known * refinement.sweeps, resumed=True)
        runner.monitor.advance((total - known) * refinement.sweeps)
        return target

    def _rerank(self, ranking: Ranking, plan: Plan) -> dict[str, str]:
        if self.job.reranker is None:
            return {}
        work = Reranking(self.job.reranker, ranking, fingerprint(ranking.name, self.job.reranking))
        with self.runner.monitor.stage("rerank", "items", plan.items):
            rerank(self.runner, work, plan.rerank_chunk)
        return {role: group.name for role, group in work.results.items()}

    def _group(self, name: str) -> Group:
        return Group(self.runner.store, name)

    def _save(self, kind: str, arrays: Arrays) -> str:
        content = [a.tolist() if a.dtype == np.dtypes.StringDType() else a for a in arrays.values()]
        group = Group(self.runner.store, f"{kind}-{fingerprint(content)}", count(arrays))
        if not group.intact():
            group.save(arrays)
        return group.name
