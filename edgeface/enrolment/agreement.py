"""Which faces are one person's. Where the evidence is not clear, none is chosen."""

from collections.abc import Sequence

import numpy as np

from edgeface.enrolment.findings import Finding, View
from edgeface.enrolment.likeness import LEANING, Likeness
from edgeface.matching.evidence import judge
from edgeface.picture import Bools, Ints

_BYSTANDER_RATE = 1e-4
"""How often a photo of bystanders only may pass for a person's own."""
_AKIN_RATE = 1e-2
"""How often a stranger's photo may hang together with the rest of a folder."""


def components(linked: Bools) -> Ints:
    """For a symmetric (n, n) matrix, the first member of each one's connected group."""
    labels = np.full(len(linked), -1, np.int32)
    for first in range(len(linked)):
        reached = np.array([first] if labels[first] < 0 else [], np.intp)
        while len(reached):
            labels[reached] = first
            reached = np.flatnonzero(linked[reached].any(axis=0) & (labels < 0))
    return labels


def majority(likeness: Likeness, files: Sequence[Sequence[View]]) -> list[bool]:
    """Whether each file belongs with the largest group of files that agree. If groups tie, none does."""
    if not files:
        return []
    faces = likeness.faces([view for views in files for view in views])
    starts = np.cumsum([0, *map(len, files[:-1])])
    ratios = np.maximum.reduceat(np.maximum.reduceat(likeness.ratios(faces, faces), starts), starts, axis=1)
    labels = components(np.maximum(ratios, ratios.T) > likeness.threshold(_AKIN_RATE, len(faces.grades)))
    sizes = np.bincount(labels)
    alone = np.count_nonzero(sizes == sizes.max()) == 1
    return [bool(alone and label == sizes.argmax()) for label in labels]


def references(likeness: Likeness, files: Sequence[Sequence[View]]) -> list[View]:
    """Of the files that show one person alone, the views that can vouch for a face in a group."""
    usable = [kept for views in files if (kept := [view for view in views if view.quality.usable])]
    return [
        view
        for views, agrees in zip(usable, majority(likeness, usable), strict=True)
        if agrees
        for view in views
    ]


def _confirm(likeness: Likeness, views: Sequence[View], known: Sequence[View]) -> Finding:
    """Take a doubtful face unless the `known` views speak against it."""
    if known and likeness.ratios(likeness.faces(views), likeness.faces(known)).max() < -LEANING:
        remark = "the face is unclear or not a person's, and does not look like this person's other photos"
        return Finding(others=[views[0].spot], remark=remark)
    return Finding(used=list(views))


def choose(likeness: Likeness, subjects: Sequence[Sequence[View]], known: Sequence[View]) -> Finding:
    """Of several people, each with one view or more, take the one who agrees with the `known` views."""
    if len(subjects) == 1:
        return _confirm(likeness, subjects[0], known)
    spots, count = [views[0].spot for views in subjects], f"shows {len(subjects)} faces"
    if not known:
        return Finding(others=spots, remark=f"{count}, and no clear photo of this person alone tells which")
    own = likeness.faces(known)
    ratios = np.array([likeness.ratios(likeness.faces(views), own).max() for views in subjects])
    threshold = likeness.threshold(_BYSTANDER_RATE, len(known) * sum(map(len, subjects)))
    verdict = judge(ratios, threshold, None)
    if verdict.status == "known" and subjects[verdict.leader][0].quality.usable:
        del spots[verdict.leader]
        remark = f"{count}; took the one that agrees with this person's other photos"
        return Finding(used=list(subjects[verdict.leader]), others=spots, remark=remark)
    cause = "two of them agree" if np.count_nonzero(ratios >= threshold) > 1 else "none clearly agrees"
    return Finding(others=spots, remark=f"{count}, and {cause} with this person's other photos")
