"""A described face against a gallery: each channel's raw scores, and their fused evidence for each person."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from edgeface.bundle.contents import Gallery, Recipe
from edgeface.features import texture
from edgeface.matching import decoder, exemplars
from edgeface.matching.evidence import Calibration, Source, Stage, turn
from edgeface.matching.ranklists import RankLister
from edgeface.picture import Bytes, Floats, Ints
from edgeface.recognition.describer import Description, Entry
from edgeface.recognition.stopwatch import Stopwatch
from edgeface.records import Candidate
from edgeface.vision.quality import Grade

_CANDIDATES = 5
_CONFIRMED = 4
"""Entries whose exemplars are compared, when an embedding helps to choose them."""
_CONFIRMED_UNAIDED = 48
_CLOSE_RATIO = 5.0
"""Entries this close to the best are confirmed too, up to `_CONFIRMED_UNAIDED`."""


def assemble(
    enrolled: Sequence[tuple[str, str, Entry]], recipe: Recipe, lister: RankLister | None
) -> Gallery:
    """A gallery from (person, condition, entry). People are in order of name; "" is no condition."""
    people, conditions, entries = zip(*sorted(enrolled, key=lambda one: one[0]), strict=True)
    index = {person: number for number, person in enumerate(dict.fromkeys(people))}
    owners = np.array([index[person] for person in people], np.int32)
    kept = np.stack([entry.exemplar for entry in entries]) if "exemplars" in recipe.channels else None
    if kept is not None and recipe.exemplars.model == "average":
        kept = np.stack([exemplars.average_model(kept[owners == number]) for number in index.values()])[
            owners
        ]
    return Gallery(
        people=list(index),
        owners=owners,
        conditions=list(conditions),
        turns=np.array([entry.turn for entry in entries], np.float32),
        spikes=decoder.wire(lister, [entry.code for entry in entries])
        if lister and "spikes" in recipe.channels
        else None,
        exemplars=kept,
        embeddings={
            name: np.stack([entry.embeddings[name] for entry in entries]) for name in entries[0].embeddings
        },
    )


@dataclass
class Scores:
    """One face's raw score for each entry, by source. Exemplars that were not compared are NaN."""

    description: Description
    by_source: dict[Source, Floats] = field(default_factory=dict)
    spikes: int = 0
    probe: Bytes | None = None


@dataclass(frozen=True)
class Evidence:
    """Each person's log-likelihood ratio, and the stage that gave it. `final` when no costlier channel is left."""

    ratios: Floats
    stage: Stage
    final: bool


class Scorer:
    """Uses the channels of `recipe`, which may be fewer than the gallery has."""

    def __init__(
        self,
        gallery: Gallery,
        recipe: Recipe,
        lister: RankLister | None,
        calibration: Calibration,
        spikes: int | None = None,
    ) -> None:
        self.gallery, self.calibration, self._recipe, self.spikes = gallery, calibration, recipe, spikes
        self.people = tuple(gallery.people)
        self._starts = np.unique(gallery.owners, return_index=True)[1].astype(np.int32)
        self._exemplars = gallery.exemplars if "exemplars" in recipe.channels else None
        self._embeddings = {
            name: calibration.normalisers[name].apply(raw) for name, raw in gallery.embeddings.items()
        }
        self._embedders = list(self._embeddings) if "embedding" in recipe.channels else []
        self.decoder = (
            decoder.Decoder(lister, gallery.spikes)
            if lister and gallery.spikes and "spikes" in recipe.channels
            else None
        )

    def weigh(self, scores: Scores, watch: Stopwatch | None = None) -> Evidence:
        """Fill in the scores that the description allows, and fuse them. Call again after deepening it."""
        watch, description, raw = watch or Stopwatch(), scores.description, scores.by_source
        if not self.people:  # All were forgotten: one ratio that rules everybody out.
            stage = self.calibration.stage(["spikes"], description.quality.grade)
            return Evidence(np.full(1, -60, np.float32), stage, final=True)
        if self.decoder and description.landmarked and "spikes" not in raw:
            with watch("spikes"):
                activity = self.decoder.score(description.landmarked, self.spikes)
            raw["spikes"], scores.spikes = activity.standard, activity.spikes
        for name in self._embedders:
            if name in description.embeddings and name not in raw:
                # For a large gallery, `@` would wake BLAS threads, which then spin.
                probe = self.normalise(name, description.embeddings[name])
                raw[cast(Source, name)] = np.einsum("ij,j->i", self._embeddings[name], probe)
        grade, filled = description.quality.grade, dict(raw)
        if self._exemplars is not None:
            with watch("exemplars"):
                shares = self._confirm(scores, self._candidates(raw, grade))
            # Those that were not compared count as the runners-up do, which errs towards a high cohort.
            owners, compared = self.gallery.owners, ~np.isnan(shares)
            others = compared & (owners != owners[np.nanargmax(shares)])
            filled["exemplars"] = np.where(
                compared, shares, shares[others].mean() if others.any() else np.nanmin(shares)
            )
        stage = self.calibration.stage(filled, grade, self._recipe.layout.whole)
        ratios = stage.ratio(filled)
        ratios -= stage.both_turned * turn(description.quality.yaw) * self.gallery.turns
        ratios = stage.against_cohort(ratios, self.gallery.owners, self.gallery.turns)
        return Evidence(stage.pool(ratios, self._starts), stage, all(one in raw for one in self._embedders))

    def normalise(self, embedder: str, embedding: Floats) -> Floats:
        return np.asarray(self.calibration.normalisers[embedder].apply(embedding[None])[0])

    def ratio_for(self, person: int, embedder: str, normalised: Floats, grade: Grade) -> float:
        """One person's best log-likelihood ratio, from one embedding alone."""
        scores = self._embeddings[embedder][self.entries_of(person)] @ normalised
        stage = self.calibration.stage([embedder], grade)
        return float(stage.ratio({cast(Source, embedder): scores}).max())

    def entries_of(self, person: int) -> Ints:
        return np.arange(*np.searchsorted(self.gallery.owners, [person, person + 1]), dtype=np.int32)

    def candidates(self, ratios: Floats) -> tuple[Candidate, ...]:
        return tuple(
            Candidate(self.people[index], round(float(ratios[index]), 3))
            for index in _best(ratios[: len(self.people)], _CANDIDATES)
        )

    def tags(self, scores: Scores, person: int) -> tuple[str, ...]:
        """The conditions of a person's exemplars, the most like this face first."""
        entries = self.entries_of(person)
        conditions = [self.gallery.conditions[entry] for entry in entries]
        if self._exemplars is None or not any(conditions):
            return ()
        return exemplars.rank_tags(self._confirm(scores, entries)[entries], conditions)

    def race(self, scores: Scores, people: list[str]) -> dict[str, tuple[float, ...]]:
        """Some people's spike scores after each spike, from the best entry of each."""
        face = scores.description.landmarked
        if self.decoder is None or face is None or not people:
            return {}
        owned = [self.entries_of(self.people.index(person)) for person in people]
        best = np.array(
            [entries[scores.by_source["spikes"][entries].argmax()] for entries in owned], np.int32
        )
        rows = self.decoder.race(face, best, self.spikes).astype(float).round(4).tolist()
        return dict(zip(people, map(tuple, rows), strict=True))

    def _candidates(self, raw: dict[Source, Floats], grade: Grade) -> Ints:
        others = [source for source in raw if source != "exemplars"]
        if not others:
            return np.arange(len(self.gallery.owners), dtype=np.int32)
        ratios = self.calibration.stage(others, grade).ratio(raw)
        best = _best(ratios, _CONFIRMED_UNAIDED)
        close = np.count_nonzero(ratios[best] > ratios[best[0]] - _CLOSE_RATIO)
        return best[: max(close, _CONFIRMED)] if self._embedders else best

    def _confirm(self, scores: Scores, entries: Ints) -> Floats:
        assert self._exemplars is not None and scores.description.exemplar is not None
        if scores.probe is None:
            scores.probe = texture.perturb(
                scores.description.exemplar, self._recipe.exemplars, aligned=not self._recipe.layout.whole
            )
            scores.by_source["exemplars"] = np.full(len(self._exemplars), np.nan, np.float32)
        shares = scores.by_source["exemplars"]
        entries = entries[np.isnan(shares[entries])]
        shares[entries] = exemplars.score_exemplars(
            scores.probe, self._exemplars, entries, self._recipe.exemplars
        )
        return shares


def _best(values: Floats, count: int) -> Ints:
    """The indices of the greatest values, greatest first."""
    top = np.sort(np.argpartition(-values, count)[:count]) if len(values) > count else np.arange(len(values))
    return np.asarray(top[np.argsort(-values[top], kind="stable")], np.int32)
