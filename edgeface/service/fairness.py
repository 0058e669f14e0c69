"""Whose frame is analysed next when there is not time for all."""

from collections.abc import Mapping

HEAD_START_S = 0.25


class FairShare:
    """Picks the camera that has had the least time. Time not used while idle is not saved up.

    A camera with an undecided face may run `HEAD_START_S` ahead of the others: enough to decide a
    face first, but a poster that stays undecided gets no more than its share in the long run.
    """

    def __init__(self) -> None:
        self._used_s: dict[str, float] = {}
        self._level_s = 0.0

    def pick(self, undecided: Mapping[str, bool]) -> str:
        """One of the waiting cameras, given whether each has an undecided face."""
        for name in undecided:
            self._used_s[name] = max(self._used_s.get(name, 0.0), self._level_s)
        turns = {name: self._used_s[name] - HEAD_START_S * first for name, first in undecided.items()}
        chosen = min(turns, key=turns.__getitem__)
        self._level_s = max(self._level_s, turns[chosen])
        return chosen

    def charge(self, name: str, spent_s: float) -> None:
        self._used_s[name] += spent_s

    def forget(self, name: str) -> None:
        self._used_s.pop(name, None)
