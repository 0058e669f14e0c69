"""What a bundle or a model set holds, and what it expects."""

from pathlib import Path

import numpy as np
from msgspec import Struct

from edgeface.bundle import container
from edgeface.bundle.contents import Bundle, Recipe
from edgeface.matching.modelset import ModelSet
from edgeface.recognition.recognizer import Recognizer
from edgeface.recognition.scorer import Evidence
from edgeface.tuning import RecognitionSettings
from edgeface.vision.netsets import NetSet
from edgeface.vision.quality import GRADES


class ModelSetFacts(Struct, frozen=True):
    """`situations` gives the number of models in each, the gallery situation first."""

    models: int
    situations: dict[str, int]
    credit: str


class PersonFacts(Struct, frozen=True):
    name: str
    faces: int
    conditions: list[str]


class BundleFacts(Struct, frozen=True, kw_only=True):
    """`thresholds` is the log-likelihood ratio that a name needs from all channels, by grade of view."""

    checksum: str
    size_bytes: int
    nets: str
    terms: list[str]
    modelset: ModelSetFacts | None
    recipe: Recipe
    people: list[PersonFacts]
    false_name_rate: float
    thresholds: dict[str, float]
    cautions: list[str]


def modelset_facts(modelset: ModelSet) -> ModelSetFacts:
    return ModelSetFacts(
        modelset.models, {one.name: len(one.models) for one in modelset.situations}, modelset.credit
    )


def bundle_facts(path: Path, settings: RecognitionSettings) -> BundleFacts:
    """Loads the bundle as a worker would, so one that can be inspected can be served."""
    bundle, checksum = container.read(path, Bundle, "bundle")
    recognizer, gallery, channels = Recognizer(bundle, settings), bundle.gallery, bundle.recipe.channels
    sources = [one for one in channels if one != "embedding"] + [
        name for name in gallery.embeddings if "embedding" in channels
    ]
    stages = {grade: bundle.calibration.stage(sources, grade, bundle.recipe.layout.whole) for grade in GRADES}
    people = []
    for index, name in enumerate(gallery.people):
        conditions = [gallery.conditions[entry] for entry in recognizer.scorer.entries_of(index)]
        people.append(PersonFacts(name, len(conditions), sorted(set(conditions) - {""})))
    return BundleFacts(
        checksum=checksum,
        size_bytes=path.stat().st_size,
        nets=bundle.nets.name,
        terms=bundle.nets.terms,
        modelset=modelset_facts(bundle.modelset) if bundle.modelset else None,
        recipe=bundle.recipe,
        people=people,
        false_name_rate=settings.false_name_rate,
        thresholds={
            grade: round(recognizer.threshold(Evidence(np.zeros(0, np.float32), stage, final=True)), 2)
            for grade, stage in stages.items()
        },
        cautions=recipe_cautions(bundle.recipe),
    )


def describe_nets(name: str, terms: list[str]) -> list[str]:
    return [f"nets: {name}", *(f"  {line}" for line in terms)]


def describe_modelset(facts: ModelSetFacts) -> list[str]:
    count = len(facts.situations)
    lines = [f"model set: {facts.models} models in {count} situation{'s' * (count > 1)}"]
    return lines + [f"  {facts.credit}"] * bool(facts.credit)


def describe_sources(nets: NetSet, modelset: ModelSet | None) -> list[str]:
    """The nets and the model set, each with its terms."""
    return describe_nets(nets.name, nets.terms) + (
        describe_modelset(modelset_facts(modelset)) if modelset else []
    )


def recipe_cautions(recipe: Recipe) -> list[str]:
    usual = Recipe()
    if ("spikes" in recipe.channels and recipe.ranks != usual.ranks) or (
        "exemplars" in recipe.channels and recipe.exemplars != usual.exemplars
    ):
        return [
            "the false-name rate is calibrated for the default rank-list and exemplar settings; "
            "measure these with `edgeface evaluate`"
        ]
    return []
