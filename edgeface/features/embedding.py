"""A learned description of a face: 128 numbers from SFace, or from our small net that imitates it."""

import numpy as np

from edgeface.picture import Floats, Picture
from edgeface.vision import alignment
from edgeface.vision.nets import Net
from edgeface.vision.pixels import warp


def embed(net: Net, picture: Picture, points: Floats) -> Floats:
    """(128,), as the net gives it. Only the face is resampled and converted, from the full resolution."""
    size: int = net.input_shape[2]
    # SFace was trained with black borders: on tight crops, any other fill makes strangers look alike.
    pixels = warp(picture, alignment.for_embedding(points, size), (size, size), net.colour, black=True)
    batch = pixels.reshape(1, size, size, -1).transpose(0, 3, 1, 2).astype(np.float32, order="C")
    return net.run(batch)[0].ravel()
