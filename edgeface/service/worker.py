"""The worker process: frames in, events out.

One loop owns the sockets and the journal. Frames are analysed on a pool of threads, one frame of a
camera at a time, and while they wait the newest replaces the others.
"""

import itertools
import logging
import os
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import msgspec
import zmq
from zmq.utils.monitor import recv_monitor_message

from edgeface.config import MAX_CAMERAS, Config
from edgeface.errors import EdgefaceError
from edgeface.service.feed import Feed, Route
from edgeface.service.lifecycle import Watchdog, notify, stop_requested
from edgeface.service.publisher import Publisher
from edgeface.service.reload import Reloader
from edgeface.service.scheduler import Scheduler
from edgeface.transport import frames, messages
from edgeface.transport.frames import JunkError, Receipt
from edgeface.transport.messages import WorkerStatus
from edgeface.transport.server import Server
from edgeface.transport.sockets import Socket, send, waiting
from edgeface.tuning import ViewSettings

_log = logging.getLogger(__name__)
_TICK_S = 0.1
_STALL_S = 1.0
_STUCK_S = 20.0
_COUNTS = ("junk", "disconnects", "refused_keys", "reloads")
_requests: msgspec.json.Decoder[messages.Request] = msgspec.json.Decoder(messages.Request)


def serve(config: Config, server: Server, hang_up: threading.Event) -> None:
    """Load and warm the bundle, tell systemd, and serve until SIGTERM or Ctrl-C."""
    reloader = Reloader(config.bundle, config.recognition, hang_up)
    stop = stop_requested()  # Not before: a signal must end a long first compilation at once.
    watcher = threading.Thread(target=reloader.watch, args=[stop], name="reload")
    with _Worker(config, server, reloader) as worker:
        watcher.start()
        try:
            worker.run(stop)
        finally:
            notify("STOPPING=1")
            stop.set()
    watcher.join()


class _Worker(ExitStack):
    def __init__(self, config: Config, server: Server, reloader: Reloader) -> None:
        super().__init__()
        self._config, self._server, self._reloader = config, server, reloader
        self._recognizer = reloader.recognizer
        self._publisher = Publisher(server.events, config.journal, config.endpoints.events)
        self.callback(self._publisher.journal.close)
        self._scheduler = Scheduler(config.worker.threads or os.cpu_count() or 1)
        self.callback(self._scheduler.close)
        self._track_ids = itertools.count(1)
        self._feeds: dict[str, Feed] = {}
        self._counts = Counter(dict.fromkeys(_COUNTS, 0))
        self._started_s = self._empty_s = time.monotonic()
        for name in config.cameras:
            self._admit(name)

    def run(self, stop: threading.Event) -> None:
        server, scheduler, watchdog, poller = self._server, self._scheduler, Watchdog(), zmq.Poller()
        # Subscribers come first, so that those who were waiting hear the first event.
        readers: dict[Socket | int, Callable[[], object]] = {
            server.events: self._publisher.greet,
            scheduler.wake: partial(os.read, scheduler.wake, 4096),
            server.frames: self._read_frames,
            server.control: self._read_requests,
            **{monitor: partial(self._read_monitor, monitor) for monitor in server.monitors},
        }
        for source in readers:
            poller.register(source, zmq.POLLIN)
        ticked_s = time.monotonic()
        self._publisher.tick(ticked_s)
        _log.info("ready: %s; events at %s", self._describe(), self._config.endpoints.events)
        notify(f"READY=1\nSTATUS={self._describe()}")
        while not stop.is_set():
            looked_s = time.monotonic()
            ready = dict(poller.poll(round(1000 * _TICK_S)))
            if server.frames not in ready:
                self._empty_s = looked_s
            for source in ready:
                readers[source]()
            self._collect()
            now_s = time.monotonic()
            if now_s - ticked_s > _STALL_S:  # We were the silent ones.
                for feed in self._feeds.values():
                    feed.heard_s = now_s
            if tick := now_s - ticked_s >= _TICK_S:
                ticked_s = now_s
                self._publisher.tick(now_s)
                if all(now_s - job.began_s < _STUCK_S for job in scheduler.jobs.values()):
                    watchdog.feed()
            self._dispatch(now_s, tick)
        scheduler.drain()
        self._collect()
        for feed in self._feeds.values():
            if feed.online:
                self._publisher.publish(feed.go_offline("the worker stopped"))

    def _read_frames(self) -> None:
        for peer, *parts in waiting(self._server.frames, 1 + frames.MAX_PARTS):
            try:
                header = frames.read_header(parts)
            except JunkError as error:
                self._count("junk", f"dropped a message at the frame socket: {error}")
                continue
            if feed := self._feeds.get(header.camera) or self._admit(header.camera):
                refusal = feed.receive(peer, header, parts[1:], self._empty_s, time.monotonic())
            else:
                refusal = f"it has {MAX_CAMERAS} cameras already; use another worker"
            if refusal:
                send(self._server.frames, peer, msgspec.json.encode(Receipt(header.seq, refusal=refusal)))
            elif feed and header.receipt:
                send(self._server.frames, *feed.receipt())

    def _admit(self, name: str) -> Feed | None:
        if len(self._feeds) >= MAX_CAMERAS:
            gone = [
                feed
                for feed in self._feeds.values()
                if feed.online is False
                and not (feed.waiting or feed.previews or feed.name in self._scheduler.jobs)
                and feed.name not in self._config.cameras
            ]
            if not gone:
                return None
            self._scheduler.share.forget(self._feeds.pop(min(gone, key=lambda feed: feed.heard_s).name).name)
        view = self._config.cameras.get(name) or ViewSettings()
        self._feeds[name] = Feed(name, view, self._recognizer, self._track_ids)
        return self._feeds[name]

    def _dispatch(self, now_s: float, tick: bool) -> None:
        if (newest := self._reloader.recognizer) is not self._recognizer:
            if self._scheduler.jobs:  # No frame may be judged by the old gallery once the swap is announced.
                self._scheduler.expect()
                return
            self._recognizer = newest
            for feed in self._feeds.values():
                self._publisher.publish(feed.swap(newest))
            self._reloader.swapped.set()
            self._counts["reloads"] += 1
            _log.info("reloaded: %s", self._describe())
            notify(f"STATUS={self._describe()}")
        for name, feed in self._feeds.items():
            if name not in self._scheduler.jobs:
                if tick or feed.waiting:
                    self._publisher.publish(feed.settle(now_s))
                if feed.undecided != feed.hurried:
                    send(self._server.frames, *feed.receipt())
        self._scheduler.start(self._feeds.values())

    def _collect(self) -> None:
        for job in self._scheduler.finished():
            if job.route is not None:
                self._reply(job.route, job.future.result)
                continue
            try:
                events = job.future.result()
            except JunkError as error:
                self._count("junk", f"dropped a frame of camera {job.feed.name}: {error}")
            else:
                assert isinstance(events, list)
                self._publisher.publish(events)

    def _read_requests(self) -> None:
        # One at a time: a request can cost a page of history, and frames are waiting.
        for *route, body in itertools.islice(waiting(self._server.control, 3), 1):
            try:
                request = _requests.decode(body)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                self._count("junk", "dropped a message at the control socket: not a request")
                self._send_reply(route, messages.ERROR, "not a request; see docs/events.md")
                continue
            if not isinstance(request, messages.AskPreview):
                self._reply(route, partial(self._answer, request))
            elif request.camera in self._feeds:
                self._feeds[request.camera].previews.append(route)
            else:
                self._send_reply(route, messages.ERROR, f"no camera is named {request.camera!r}")

    def _answer(self, request: messages.Request) -> object:
        publisher, now_s = self._publisher, time.monotonic()
        if isinstance(request, messages.AskHistory):
            return publisher.journal.read(request.after, request.until, request.last)
        if isinstance(request, messages.AskPresent):
            return publisher.present()
        failures = {"refused_reloads": self._reloader.refused, "journal_errors": publisher.journal.errors}
        return WorkerStatus(
            start=publisher.start,
            seq=publisher.seq,
            uptime_s=now_s - self._started_s,
            checksum=self._recognizer.checksum,
            people=self._recognizer.people,
            provider=self._recognizer.provider,
            threads=self._scheduler.threads,
            cameras=tuple(feed.status(now_s) for feed in self._feeds.values()),
            events=dict(publisher.counts),
            counts={**self._counts, **failures},
        )

    def _reply(self, route: Route, answer: Callable[[], object]) -> None:
        try:
            self._send_reply(route, messages.OK, answer())
        except EdgefaceError as error:
            self._send_reply(route, messages.ERROR, str(error))

    def _send_reply(self, route: Route, verdict: bytes, body: object) -> None:
        send(self._server.control, *route, verdict, msgspec.json.encode(body))

    def _read_monitor(self, monitor: Socket) -> None:
        while monitor.poll(0):
            if recv_monitor_message(monitor)["event"] == zmq.EVENT_DISCONNECTED:
                self._counts["disconnects"] += 1
            else:
                self._count(
                    "refused_keys", "refused a client without an allowed key; see `edgeface keys list`"
                )

    def _count(self, what: str, message: str) -> None:
        """Logs the first, the tenth, the hundredth..."""
        self._counts[what] += 1
        if str(self._counts[what]).rstrip("0") == "1":
            _log.warning("%s (%d so far)", message, self._counts[what])

    def _describe(self) -> str:
        recognizer = self._recognizer
        return f"{len(recognizer.people)} people, bundle {recognizer.checksum[:12]}, on {recognizer.provider}"
