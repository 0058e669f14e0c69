"""Count the vector arithmetic in each kernel's machine code, for this CPU: AVX2 or NEON.

    python benchmarks/assembly.py

Exits with 1 if a kernel whose inner loop should vectorise has none.
"""

import os
import re
import sys
import tempfile

# numba keeps no assembly for code that it loads from its cache.
CACHE = tempfile.TemporaryDirectory()
os.environ["NUMBA_CACHE_DIR"] = CACHE.name

import numpy as np  # noqa: E402

from edgeface.bundle.contents import read_modelset  # noqa: E402
from edgeface.features import gabor, lgbphs, texture  # noqa: E402
from edgeface.features.view import crop_face  # noqa: E402
from edgeface.matching import bunch, decoder, exemplars, ranks, similarities, spikes  # noqa: E402
from edgeface.matching.ranklists import RankLister, RankSettings  # noqa: E402
from edgeface.picture import Picture  # noqa: E402
from edgeface.vision.alignment import EMBEDDING_POINTS  # noqa: E402

AVX2 = r"v(?:fn?m\w+ps|(?:add|sub|mul|div|sqrt|max|cmp\w*)ps|p(?:add|sub|m[ai][xn]|sad|cmp)\w+)\s.*%[yz]mm"
NEON = r"(?:fml[as]|f?add|f?sub|fmul|fdiv|fsqrt|[fsu]max\w*|umin|uab[ad]\w*|f?cm\w+)\s+v\d+\.(?:4s|8h|16b)"
KERNELS = {
    gabor: ["_filter_rows", "_scale"],
    lgbphs: ["_patterns"],
    bunch: ["_match"],
    similarities: ["cosine", "canberra", "manhattan", "intersection"],
    ranks: ["_place", "_select"],
    spikes: ["_decode"],
    texture: ["_deviations"],
    exemplars: ["_decide"],
}


def main() -> bool:
    picture = Picture(np.random.default_rng(0).integers(0, 255, (112, 112), np.uint8))
    lister = RankLister(read_modelset(), RankSettings(similarities=("abs", "canb", "manh", "lgbphs")))
    face = lister.landmark(crop_face(picture, EMBEDDING_POINTS).view())
    decoder.Decoder(lister, decoder.wire(lister, [decoder.encode(lister, face)])).score(face)
    settings = texture.ExemplarSettings()
    exemplar = texture.describe_exemplar(picture, None, settings)
    exemplars.score_exemplars(
        texture.perturb(exemplar, settings), exemplar[None], np.zeros(1, np.int32), settings
    )
    counts = []
    for module, names in KERNELS.items():
        for name in names:
            code = next(iter(getattr(module, name).inspect_asm().values()))
            counts.append(len(re.findall(f"{AVX2}|{NEON}", code)))
            print(f"{module.__name__}.{name:<14}{counts[-1]:5} vector instructions")
    return all(counts)


if __name__ == "__main__":
    sys.exit(not main())
