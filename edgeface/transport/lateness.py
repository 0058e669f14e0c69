"""How long a message waited to be read, without comparing the clocks of two machines."""

_DRIFT = 1e-3
_PROMPT_S = 1.0


class Lateness:
    """Follows a sender's monotonic clock. The message that was read soonest gives its offset from ours.

    Until one has been read promptly, a backlog is taken to have begun when the queue was last empty.
    """

    def __init__(self) -> None:
        self._sender: str | None = None
        self._settled = False
        self._offset_s = self._read_s = self._empty_s = 0.0

    def age_s(self, sender: str, sent_s: float, empty_s: float, now_s: float) -> float:
        """`empty_s`, when the queue was last seen empty, and `now_s` are on the reader's monotonic clock."""
        if sender != self._sender or (not self._settled and empty_s != self._empty_s):
            self._sender, self._empty_s, self._settled = sender, empty_s, now_s - empty_s < _PROMPT_S
            self._offset_s, self._read_s = (now_s if self._settled else empty_s) - sent_s, now_s
        self._offset_s = min(self._offset_s + _DRIFT * (now_s - self._read_s), now_s - sent_s)
        self._read_s = now_s
        return now_s - sent_s - self._offset_s
