"""Prometheus metrics. Each scrape asks the worker for its status; no person's name is exported."""

import threading
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from edgeface.config import MetricsSettings
from edgeface.errors import EdgefaceError
from edgeface.transport.control import Control
from edgeface.transport.messages import WorkerStatus

_COUNTS = {
    "junk": "Messages dropped as malformed or past a limit.",
    "disconnects": "Camera connections that ended, those cut for an oversized message included.",
    "refused_keys": "Handshakes refused.",
    "reloads": "Bundles swapped in.",
    "refused_reloads": "Bundles refused.",
    "journal_errors": "Failed writes to the journal.",
}
_CAMERAS = (
    (GaugeMetricFamily, "camera_online", "online", "1 while the camera delivers frames."),
    (GaugeMetricFamily, "lag_seconds", "lag_s", "From the last analysed frame's arrival to its events."),
    (CounterMetricFamily, "frames", "frames", "Frames analysed."),
    (
        CounterMetricFamily,
        "dropped_frames",
        "dropped",
        "Frames dropped because the worker or the link was behind.",
    ),
    (CounterMetricFamily, "busy_seconds", "busy_s", "Time spent analysing."),
)


class _WorkerCollector(Collector):
    def __init__(self, control: Control) -> None:
        self._control = control

    def collect(self) -> Iterator[Metric]:
        try:
            status = self._control.status()
        except EdgefaceError:
            status = None
        yield GaugeMetricFamily("edgeface_up", "1 while the worker answers.", status is not None)
        if status is not None:
            yield from _metrics(status)


def _metrics(status: WorkerStatus) -> Iterator[Metric]:
    facts = {"provider": status.provider, "bundle": status.checksum}
    yield InfoMetricFamily("edgeface_worker", "What the worker is serving with.", facts)
    yield GaugeMetricFamily("edgeface_uptime_seconds", "Since the worker was ready.", status.uptime_s)
    yield GaugeMetricFamily("edgeface_people", "People enrolled.", len(status.people))
    for name, meaning in _COUNTS.items():
        yield CounterMetricFamily(f"edgeface_{name}", meaning, status.counts[name])
    events = CounterMetricFamily("edgeface_events", "Events published.", labels=["type"])
    for kind, count in status.events.items():
        events.add_metric([kind], count)
    yield events
    for family, name, field, meaning in _CAMERAS:
        metric = family(f"edgeface_{name}", meaning, labels=["camera"])
        for camera in status.cameras:
            metric.add_metric([camera.name], getattr(camera, field))
        yield metric
    stages = CounterMetricFamily("edgeface_stage_seconds", "Time in each stage.", labels=["camera", "stage"])
    for camera in status.cameras:
        for stage, spent_s in camera.stage_s.items():
            stages.add_metric([camera.name, stage], spent_s)
    yield stages


def serve(settings: MetricsSettings, control: Control, stop: threading.Event) -> None:
    registry = CollectorRegistry()
    registry.register(_WorkerCollector(control))
    try:
        server, _ = start_http_server(settings.port, settings.host, registry)
    except OSError as error:
        address = f"{settings.host}:{settings.port}"
        raise EdgefaceError(
            f"cannot listen on {address}: {error.strerror}; change the [metrics] table"
        ) from None
    with server:
        stop.wait()
        server.shutdown()
