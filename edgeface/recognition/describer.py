"""From a face in a picture to what each channel compares. Enrolment, evaluation and the worker all use this."""

from dataclasses import dataclass

from msgspec import Struct

from edgeface.bundle.contents import Recipe
from edgeface.errors import EdgefaceError
from edgeface.features import texture
from edgeface.features.embedding import embed
from edgeface.features.view import crop_face
from edgeface.matching import decoder
from edgeface.matching.evidence import turn
from edgeface.matching.modelset import ModelSet
from edgeface.matching.ranklists import Landmarked, RankLister
from edgeface.picture import Bytes, Floats, Picture
from edgeface.recognition.stopwatch import Stopwatch
from edgeface.tuning import Provider
from edgeface.vision import quality
from edgeface.vision.detection import Detection, Detector
from edgeface.vision.nets import Net
from edgeface.vision.netsets import NetSet


@dataclass(frozen=True)
class Description:
    """One face, with no pixels. `embeddings` starts with the cheapest embedder's; `Describer.deepen` adds the rest."""

    detection: Detection
    quality: quality.Quality
    landmarked: Landmarked | None
    exemplar: Bytes | None
    embeddings: dict[str, Floats]


class Entry(Struct, frozen=True, kw_only=True):
    """What a gallery keeps of one enrolled face."""

    code: decoder.RankCode | None
    exemplar: Bytes | None
    embeddings: dict[str, Floats]
    turn: float


class Describer:
    """Holds the nets and the model set. It may be used from several threads."""

    def __init__(
        self, nets: NetSet, recipe: Recipe, modelset: ModelSet | None, provider: Provider = "cpu"
    ) -> None:
        self.recipe = recipe
        self.detector = Detector(Net(nets.detector.tobytes(), provider), nets.threshold)
        self.embedders = {name: Net(nets.embedder(name, provider), provider) for name in nets.embedders}
        self.cheapest = next(iter(self.embedders))
        self.lister = None
        if "spikes" in recipe.channels:
            if modelset is None:
                raise EdgefaceError("the spikes channel needs a model set")
            self.lister = RankLister(modelset, recipe.ranks)

    def find(self, picture: Picture, cropped: bool = False) -> list[Detection]:
        """The faces in a still, largest first. A `cropped` image always has exactly one."""
        found = self.detector.detect(picture)
        return [self.recipe.layout.face(picture, found)] if cropped else found

    def glance(self, picture: Picture, face: Detection) -> Floats:
        """The cheapest embedding alone: enough to tell whether a track still shows the same person."""
        return embed(self.embedders[self.cheapest], picture, face.points)

    def describe(
        self,
        picture: Picture,
        face: Detection,
        cropped: bool = False,
        glance: Floats | None = None,
        watch: Stopwatch | None = None,
    ) -> Description:
        """All but the costly embedding. `glance` is the cheapest one, if it is already known."""
        watch = watch or Stopwatch()
        landmarked = exemplar = None
        if self.lister:
            with watch("landmark"):
                landmarked = self.lister.landmark(crop_face(picture, face.points).view())
        if "exemplars" in self.recipe.channels:
            with watch("exemplars"):
                exemplar = self._exemplar(picture, face, cropped)
        if glance is None and "embedding" in self.recipe.channels:
            with watch("embed"):
                glance = self.glance(picture, face)
        embeddings = {} if glance is None else {self.cheapest: glance}
        return Description(face, quality.measure(picture, face), landmarked, exemplar, embeddings)

    def deepen(self, picture: Picture, description: Description) -> Description:
        """Add the embeddings that a description lacks, in place."""
        for name, net in self.embedders.items():
            if name not in description.embeddings:
                description.embeddings[name] = embed(net, picture, description.detection.points)
        return description

    def entry(self, description: Description) -> Entry:
        """From a deepened description."""
        face = description.landmarked
        code = decoder.encode(self.lister, face) if self.lister and face else None
        return Entry(
            code=code,
            exemplar=description.exemplar,
            embeddings=description.embeddings,
            turn=turn(description.quality.yaw),
        )

    def _exemplar(self, picture: Picture, face: Detection, cropped: bool) -> Bytes:
        """Framed as the gallery's are, whether this image is cropped or not."""
        layout, settings = self.recipe.layout, self.recipe.exemplars
        if not layout.whole:
            return texture.describe_exemplar(picture, face.points, settings)
        return texture.describe_exemplar(
            picture if cropped else layout.cut(picture, face.points), None, settings
        )
