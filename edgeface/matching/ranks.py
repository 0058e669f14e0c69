"""Rank lists (Eq. 8). Ranks run from 0, and of two equal models the lower index comes first."""

import numpy as np

from edgeface.kernel import kernel
from edgeface.picture import Floats, Ints


def first(similarities: Floats, count: int) -> Ints:
    """(lists, count) models in order of falling similarity, from (lists, models). The rest are never sorted."""
    order = np.empty((len(similarities), min(count, similarities.shape[1])), np.int32)
    # Positive floats order as their bits do, and integer maxima vectorise.
    _select(np.maximum(similarities, np.float32(1e-30), order="C").view(np.int32), order)
    return order


def ranks(similarities: Floats) -> Ints:
    """(lists, models): each model's rank."""
    order = first(similarities, similarities.shape[1])
    result = np.empty_like(order)
    np.put_along_axis(result, order, np.arange(order.shape[1], dtype=np.int32), axis=1)
    return result


@kernel
def _place(keys: Ints, length: int, index: int) -> int:
    """How many of the first `length` keys come before the one at `index`."""
    key, own, ahead = keys[index], np.int32(index), np.int32(0)
    for i in range(length):
        ahead = np.int32(ahead + np.int32(np.int32(keys[i] + np.int32(np.int32(i) < own)) > key))
    return int(ahead)


@kernel
def _select(keys: Ints, order: Ints) -> None:
    """Deal a list into piles: the k-th best of their tops bounds the list's k-th best, and few keys reach it."""
    models, count = keys.shape[1], order.shape[1]
    piles = (count * 3 // 2 + 31) // 32 * 32
    tops = np.empty(piles, np.int32)
    kept, owners = np.empty(models + 32, np.int32), np.empty(models + 1, np.int32)
    for row in range(len(keys)):
        own, bound = keys[row], np.int32(0)
        if piles < models:
            tops[:] = 0
            for start in range(0, models, piles):
                hand = own[start : start + piles]
                for i in range(len(hand)):
                    tops[i] = max(tops[i], hand[i])
            for i in range(piles):
                if _place(tops, piles, i) == count - 1:
                    bound = tops[i]
                    break
        length = np.uint64(0)
        for m in range(models):
            kept[length], owners[length] = own[m], m
            length += np.uint64(own[m] >= bound)
        padded = (int(length) + 31) // 32 * 32
        kept[int(length) : padded] = -1
        for i in range(int(length)):
            place = _place(kept, padded, i)
            if place < count:
                order[row, place] = owners[i]
