"""What every long-running process needs: log lines, a clean stop, and word to systemd."""

import logging
import os
import signal
import socket
import threading
import time


def start_logging() -> None:
    """Plain lines on stderr. The system journal adds its own times."""
    handler = logging.StreamHandler()
    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "
    handler.setFormatter(logging.Formatter(f"{stamp}%(message)s", "%H:%M:%S"))
    logger = logging.getLogger("edgeface")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)


def on_signals(*numbers: signal.Signals) -> threading.Event:
    """An event that these signals set."""
    event = threading.Event()
    for number in numbers:
        # In a thread, as the handler may interrupt code that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=event.set, daemon=True).start())
    return event


def stop_requested() -> threading.Event:
    """An event that SIGTERM and Ctrl-C set."""
    return on_signals(signal.SIGTERM, signal.SIGINT)


def notify(state: str) -> None:
    """Send sd_notify(3) lines, such as `READY=1`, if a service manager is listening."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            try:
                manager.sendto(
                    state.encode(), socket.MSG_DONTWAIT, address.replace("@", "\0", address[0] == "@")
                )
            except OSError as error:
                logging.getLogger(__name__).warning("cannot notify systemd: %s", error.strerror)


class Watchdog:
    """Call `feed` from the work loop, as often as you like."""

    def __init__(self) -> None:
        self._every_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 4e6
        self._fed_s = float("-inf")

    def feed(self) -> None:
        if self._every_s and time.monotonic() - self._fed_s >= self._every_s:
            self._fed_s = time.monotonic()
            notify("WATCHDOG=1")
