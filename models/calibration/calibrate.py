"""Fit the calibration of one set of nets.

    python models/calibration/calibrate.py opencv|embedded DATA_FOLDER STRANGERS_LIST SCENES CACHE_FOLDER

DATA_FOLDER holds cfp, london and pointing04. STRANGERS_LIST names the UTKFace images that no net was
trained on, one a line: even lines are used here, and odd lines are left for validation. SCENES is
WIDER FACE's images, whose faces join UTKFace's in the normalisers. Fit opencv first: it finds the repeats.
"""

import sys
from pathlib import Path
from typing import cast

import numpy as np
from faces import SCENES, STRANGERS, Face, describe, items
from fitting import fit_normaliser
from pairs import compare
from stages import fit_stages

from edgeface.bundle import container
from edgeface.bundle.contents import Recipe, read_modelset
from edgeface.matching.bunch import unit
from edgeface.matching.evidence import Calibration
from edgeface.picture import Floats
from edgeface.recognition.describer import Describer
from edgeface.vision.netsets import SHIPPED, NetsName, load_nets

_REPEAT_COSINE = 0.55
_YOUNGEST_REPEAT = 6


def embeddings(faces: list[Face], embedder: str) -> Floats:
    return np.stack([face.description.embeddings[embedder] for face in faces])


def repeated_people(faces: list[Face]) -> set[str]:
    """UTKFace shows some well-known people many times. All photos of anyone that SFace sees twice are dropped.

    Small children stay: their high scores are between different people.
    """
    clean = [face for face in faces if face.item.collection == STRANGERS and not face.item.degraded]
    normaliser = fit_normaliser(raw := embeddings(clean, "sface"))
    white = unit((unit(raw) - normaliser.centre) @ normaliser.whitening)
    nearest = (white @ white.T - np.eye(len(white))).max(axis=1)
    names = (face.item.person for face, cosine in zip(clean, nearest, strict=True) if cosine > _REPEAT_COSINE)
    return {name for name in names if int(name.split("_")[0]) >= _YOUNGEST_REPEAT}


def main(name: NetsName, data: Path, strangers_list: Path, scenes: Path, cache: Path) -> None:
    strangers = [Path(line) for line in strangers_list.read_text().splitlines()[::2]]
    describer = Describer(load_nets(name), Recipe(), read_modelset())
    faces = describe(describer, list(items(data, strangers, scenes)), cache / f"{name}.pickle")
    repeats = cache / "repeats.txt"
    if name == "opencv":
        repeats.write_text("\n".join(sorted(repeated_people(faces))))
    dropped = set(repeats.read_text().splitlines())
    faces = [face for face in faces if face.item.person not in dropped]
    population = [
        face for face in faces if face.item.collection in (STRANGERS, SCENES) and not face.item.degraded
    ]
    normalisers = {key: fit_normaliser(embeddings(population, key)) for key in describer.embedders}
    pairs = compare(describer, [face for face in faces if face.item.collection != SCENES], normalisers)
    stages, *held_out = (fit_stages(pairs, list(normalisers), fold) for fold in (None, 0, 1))
    container.write(
        path := SHIPPED / f"{name}.efc", Calibration(normalisers, stages, held_out), "calibration"
    )
    path.chmod(0o644)


if __name__ == "__main__":
    main(cast(NetsName, sys.argv[1]), *map(Path, sys.argv[2:6]))
