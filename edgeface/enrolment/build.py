"""From a folder of photos for each person to a bundle."""

from importlib.metadata import version
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from edgeface.bundle import container
from edgeface.bundle.contents import SHIPPED_MODELSET, Bundle, Recipe, read_modelset, shipped_calibration
from edgeface.enrolment.cache import BuildCache, fingerprint
from edgeface.enrolment.examiner import Examiner
from edgeface.enrolment.folders import read_collection
from edgeface.enrolment.inspection import describe_sources, recipe_cautions
from edgeface.enrolment.layout import collection_layout
from edgeface.enrolment.likeness import Likeness
from edgeface.enrolment.outputs import prepare_output
from edgeface.enrolment.parallel import Workers
from edgeface.enrolment.report import write_report
from edgeface.enrolment.review import Person, review
from edgeface.enrolment.summary import Summary
from edgeface.enrolment.survey import survey
from edgeface.errors import EdgefaceError
from edgeface.matching.modelset import ModelSet
from edgeface.recognition.describer import Describer
from edgeface.recognition.scorer import assemble
from edgeface.vision.netsets import TERMS, NetSet, NetsName, load_nets


def build_bundle(
    photos: Path,
    output: Path,
    *,
    nets: NetsName | None = None,
    front: bool = True,
    modelset: Path = SHIPPED_MODELSET,
    recipe: Recipe | None = None,
    cropped: bool = False,
    skip_unusable: bool = False,
    cache: Path | None = None,
    report: Path | None = None,
    workers: Workers | None = None,
) -> Summary:
    """Enrol `photos/<person>/**`, and replace `output` once the bundle is whole.

    Raises `EdgefaceError` if a person is left with no face, unless `skip_unusable`; the `report` is
    written even then. Nothing else is stored unless a `cache` folder is named.
    """
    collection, workers, recipe = read_collection(photos), workers or Workers(), recipe or Recipe()
    output = prepare_output(output, (".efb",), "bundle")
    report = report and prepare_output(report, (".html", ".htm"))
    if report == output:
        raise EdgefaceError("the report would replace the bundle: give them different names")
    netset = load_nets(nets, front)
    calibration = replace(shipped_calibration(netset.name), held_out=[])
    models = _needed_models(modelset, recipe)
    describer = Describer(netset, recipe, models)
    if cropped:
        recipe = replace(recipe, layout=collection_layout(collection.photos, describer.detector, workers))
        describer = Describer(netset, recipe, models)
    # The best embedder decides who is who, even if the bundle will not hold it.
    likeness = Likeness(calibration, list(netset.embedders)[-1])
    settings = container.pack([version("edgeface"), netset, recipe, models, calibration, cropped], "entry")
    store = BuildCache(cache, photos, fingerprint(settings)) if cache else None
    results = survey(collection.photos, Examiner(describer, likeness, cropped), store, workers)

    own = {person: list(group) for person, group in groupby(results, lambda result: result.photo.person)}
    people = [Person(name, own.get(name, [])) for name in collection.people]
    netset = _needed_nets(netset, recipe)
    notes = collection.notes + recipe_cautions(recipe)
    summary = Summary(photos, people, review(people, likeness), notes, describe_sources(netset, models))
    if report:
        write_report(report, summary, workers)
    if len(summary.unusable) > (len(people) - 1 if skip_unusable else 0):
        raise EdgefaceError(summary.failure())

    enrolled = [
        (result.photo.person, result.photo.condition, view.entry)
        for result in results
        for view in result.finding.used
    ]
    gallery = assemble(enrolled, recipe, describer.lister)
    gallery = replace(gallery, embeddings={name: gallery.embeddings[name] for name in netset.embedders})
    bundle = Bundle(nets=netset, recipe=recipe, modelset=models, calibration=calibration, gallery=gallery)
    container.write(output, bundle, "bundle")
    return summary


def _needed_models(path: Path, recipe: Recipe) -> ModelSet | None:
    if "spikes" not in recipe.channels:
        return None
    modelset = read_modelset(path)
    if "lgbphs" in recipe.ranks.similarities:
        return modelset
    return replace(
        modelset, situations=[replace(one, histograms=one.histograms[:, :0]) for one in modelset.situations]
    )


def _needed_nets(nets: NetSet, recipe: Recipe) -> NetSet:
    """Without the embedding channel, only tracking needs an embedder, and it takes the cheapest."""
    dropped = [] if "embedding" in recipe.channels else list(nets.embedders)[1:]
    return replace(
        nets,
        embedders={name: model for name, model in nets.embedders.items() if name not in dropped},
        terms=[line for line in nets.terms if line not in [TERMS[name] for name in dropped]],
    )
