"""Image in, faces out."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from edgeface.bundle import container
from edgeface.bundle.contents import Bundle
from edgeface.errors import BundleError, EdgefaceError
from edgeface.matching import evidence
from edgeface.picture import Bytes, Picture
from edgeface.recognition.describer import Describer, Description
from edgeface.recognition.scorer import Evidence, Scorer, Scores
from edgeface.recognition.stopwatch import Stopwatch
from edgeface.records import Face
from edgeface.tuning import MAX_FACES, RecognitionSettings
from edgeface.vision.photos import read_photo
from edgeface.vision.pixels import from_rgb

SEEN_TWICE = "another face is this person"

_EARLY_SHARE = 0.1
"""The share of the false-name rate that decisions without the costly embedder may use."""
_EARLY_ODDS = 0.005
"""Below these odds of a resident, the costly embedder is not asked about a clear face."""


@dataclass(frozen=True)
class Assessment:
    """One view's scores and evidence."""

    scores: Scores
    evidence: Evidence


class Recognizer:
    """Names the faces in images, from a bundle that is verified and copied into memory. Threads may share one.

    Raises `BundleError` for a bundle that is missing, damaged or of a newer format.
    """

    def __init__(
        self, bundle: str | PathLike[str] | Bundle, settings: RecognitionSettings | None = None
    ) -> None:
        self.settings = settings or RecognitionSettings()
        contents, self.checksum = (
            (bundle, "") if isinstance(bundle, Bundle) else container.read(Path(bundle), Bundle, "bundle")
        )
        try:
            self.describer = Describer(
                contents.nets, contents.recipe, contents.modelset, self.settings.provider
            )
            self.scorer = Scorer(
                contents.gallery,
                contents.recipe,
                self.describer.lister,
                contents.calibration,
                self.settings.spikes,
            )
        except (ValueError, LookupError) as error:
            raise BundleError(f"the bundle's parts do not fit together ({error}): build it again") from None
        self.provider = self.describer.detector.net.provider

    @property
    def people(self) -> tuple[str, ...]:
        return self.scorer.people

    def identify(self, image: str | PathLike[str] | Bytes | Picture, cropped: bool = False) -> list[Face]:
        """The faces in a photo file, an (h, w, 3) RGB array or an (h, w) grey one, largest first.

        `cropped` says that the image is one face. Raises `PhotoError` for a file that cannot be decoded.
        """
        picture = _as_picture(image)
        found = self.describer.find(picture, cropped)[:MAX_FACES]
        return self.faces(
            [self.assess(picture, self.describer.describe(picture, one, cropped)) for one in found]
        )

    def assess(
        self,
        picture: Picture | None,
        description: Description,
        share: float = 1.0,
        watch: Stopwatch | None = None,
    ) -> Assessment:
        """Weigh the cheap channels, then the costly embedder unless they settle it at `share` of the false-name rate.

        A description that is already deepened needs no picture, and takes the same path.
        """
        watch = watch or Stopwatch()
        cheap = {name: one for name, one in description.embeddings.items() if name == self.describer.cheapest}
        scores = Scores(replace(description, embeddings=cheap))
        weighed = self.scorer.weigh(scores, watch)
        if not (weighed.final or self._settled(weighed, description, share)):
            with watch("costly embed"):
                scores.description = self.describer.deepen(picture, description) if picture else description
            weighed = self.scorer.weigh(scores, watch)
        return Assessment(scores, weighed)

    def threshold(self, weighed: Evidence, share: float = 1.0) -> float:
        """The ratio that a name needs, at `share` of the false-name rate."""
        if len(self.describer.embedders) > 1 and "embedding" in self.describer.recipe.channels:
            share *= 1 - _EARLY_SHARE if weighed.final else _EARLY_SHARE
        return weighed.stage.threshold(self.settings.false_name_rate * share, len(self.people))

    def faces(self, assessments: list[Assessment]) -> list[Face]:
        """The records for the faces of one image. One person cannot be two of them."""
        verdicts = []
        for one in assessments:
            seen = one.scores.description.quality
            threshold = self.threshold(one.evidence) if seen.usable else np.inf
            verdicts.append(evidence.judge(one.evidence.ratios, threshold, seen.flaw))
        named: set[int] = set()
        for index in sorted(range(len(verdicts)), key=lambda i: -assessments[i].evidence.ratios.max()):
            if verdicts[index].status == "known":
                if verdicts[index].leader in named:
                    verdicts[index] = evidence.Verdict("undecided", verdicts[index].leader, 0.0, SEEN_TWICE)
                named.add(verdicts[index].leader)
        return [self._face(one, verdict) for one, verdict in zip(assessments, verdicts, strict=True)]

    def situation(self, description: Description) -> str | None:
        lister, face = self.describer.lister, description.landmarked
        return lister.modelset.situations[face.situation].name if lister and face else None

    def warm_up(self) -> None:
        """Compile or load every kernel and run every net, so that the first face is not slow."""
        picture = Picture(np.random.default_rng(0).integers(0, 255, (96, 96), np.uint8))
        description = self.describer.describe(picture, self.describer.find(picture, cropped=True)[0])
        self.scorer.weigh(Scores(self.describer.deepen(picture, description)))

    def _settled(self, weighed: Evidence, description: Description, share: float) -> bool:
        if not description.quality.usable:
            return False
        status = evidence.judge(
            weighed.ratios, self.threshold(weighed, share), description.quality.flaw
        ).status
        return status == "known" or (
            status == "unknown" and evidence.resident_odds(weighed.ratios) < _EARLY_ODDS
        )

    def _face(self, assessment: Assessment, verdict: evidence.Verdict) -> Face:
        known, description = verdict.status == "known", assessment.scores.description
        return Face(
            box=description.detection.whole_box,
            status=verdict.status,
            person=self.people[verdict.leader] if known else None,
            confidence=round(verdict.confidence, 6) if known else None,
            situation=self.situation(description),
            tags=self.scorer.tags(assessment.scores, verdict.leader) if verdict.status != "unknown" else (),
            spikes=assessment.scores.spikes,
            candidates=self.scorer.candidates(assessment.evidence.ratios),
            reason=verdict.reason,
        )


def _as_picture(image: str | PathLike[str] | Bytes | Picture) -> Picture:
    if isinstance(image, Picture):
        return image
    if not isinstance(image, np.ndarray):
        return read_photo(Path(image))
    if image.dtype != np.uint8 or image.shape[2:] not in ((), (3,)) or image.ndim < 2 or not image.size:
        raise EdgefaceError(
            f"an image must be uint8, (h, w, 3) RGB or (h, w) grey, not {image.dtype} {image.shape}"
        )
    return from_rgb(np.ascontiguousarray(image))
