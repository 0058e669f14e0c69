"""Record each SFace channel's largest activation on training faces, so that it can run on bytes."""

import argparse
from pathlib import Path

import numpy as np
import torch

from . import loop, records
from .morphs import Morphs
from .teacher import Teacher

_BATCHES, _BATCH = 32, 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="folders that pack wrote")
    parser.add_argument("--sface", type=Path, required=True, help="the published file")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    torch.manual_seed(0)
    morphs = Morphs(records.read(loop.packed(args.data, "crops"), colour=True)[::10])
    body = Teacher(args.sface.read_bytes()).body.to(loop.DEVICE)
    batches = []
    for _ in range(_BATCHES):
        x, largest = (morphs.draw(_BATCH) - 127.5) / 128, []
        for conv, prelu in zip(body[::2], body[1::2], strict=True):
            straight = conv(x)
            x = prelu(straight)
            largest.append(torch.maximum(straight.abs(), x.abs()).amax((0, 2, 3)))
        batches.append(torch.cat(largest))
    np.save(args.out, torch.stack(batches).amax(0).clamp(min=1e-2).half().cpu().numpy())


if __name__ == "__main__":
    main()
