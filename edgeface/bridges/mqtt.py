"""The MQTT bridge: a worker's events and presence, passed on while they are fresh or not at all."""

import logging
import math
import threading
import time
from collections.abc import Callable

from edgeface.bridges import homeassistant
from edgeface.bridges.broker import Broker, BrokerError, BrokerRefusedError
from edgeface.bridges.homeassistant import Components, Device
from edgeface.config import Endpoints, MqttSettings
from edgeface.records import Event
from edgeface.transport.control import Control, NoAnswerError
from edgeface.transport.subscriber import Subscriber

_log = logging.getLogger(__name__)
_POLL_S = 0.25
_SYNC_S = 1.0
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.5, 10.0
_DISCOVERY_TAKES_S = 2.0
_ONLINE, _OFFLINE = b"online", b"offline"


def serve(settings: MqttSettings, endpoints: Endpoints, stop: threading.Event) -> None:
    """Run until `stop` is set. An absent broker or worker is waited for; a refusal at the start is raised."""
    device, control = Device(settings), Control.at(endpoints, timeout_s=1)
    # An event can wait in three places: our queue, the check on the connection, and the broker.
    wait_s = settings.event_expiry_s / 3
    retry_s, trouble, has_worked = _FIRST_RETRY_S, "", False
    while not stop.is_set():
        began_s, relay = time.monotonic(), None
        try:
            # A subscriber for each connection, so that nothing from an outage is waiting in it.
            with (
                Broker(settings, device.id, (device.availability_topic, _OFFLINE)) as broker,
                Subscriber(endpoints.events, key=endpoints.key, max_age_s=wait_s) as subscriber,
            ):
                broker.retain(device.availability_topic, _OFFLINE)
                _log.info("connected to %s; topics are under %s", broker.address, device.root)
                (relay := _Relay(device, broker, subscriber, control, wait_s)).run(stop)
        except BrokerError as error:
            if relay and relay.has_worked:
                trouble, has_worked = "", True
            if isinstance(error, BrokerRefusedError) and not has_worked:
                raise
            if str(error) != trouble:
                _log.warning("%s (retrying; events are dropped meanwhile)", error)
            if time.monotonic() - began_s > 2 * _LONGEST_RETRY_S:
                retry_s = _FIRST_RETRY_S
            stop.wait(retry_s)
            trouble, retry_s = str(error), min(2 * retry_s, _LONGEST_RETRY_S)


def forget_person(settings: MqttSettings, person: str) -> bool:
    """Remove a person's entity from this device, and all that the broker retains of them.

    Returns whether they had one. Raises `EdgefaceError` if the broker cannot be reached.
    """
    device, key = Device(settings), homeassistant.person_key(person)
    with Broker(settings) as broker:
        return key in _rediscover(broker, device, {}, keep=lambda other: other != key)


def remove_device(settings: MqttSettings) -> None:
    """Remove this device and all its entities from the broker, and so from Home Assistant."""
    device = Device(settings)
    with Broker(settings) as broker:
        broker.retain(device.discovery_topic, b"")
        broker.retain(device.availability_topic, b"")


def _rediscover(broker: Broker, device: Device, wanted: Components, keep: Callable[[str], bool]) -> set[str]:
    """Announce the `wanted` entities, with the earlier ones to `keep`. Returns the keys of those removed."""
    before = homeassistant.components_in(broker.retained(device.discovery_topic))
    after = {key: one for key, one in before.items() if keep(key)} | wanted
    # Home Assistant removes an entity when it sees it with nothing but its platform.
    removed = {key: {"platform": one["platform"]} for key, one in before.items() if key not in after}
    if removed:
        broker.retain(device.discovery_topic, device.discovery(after | removed))
    if after or removed:
        broker.retain(device.discovery_topic, device.discovery(after) if after else b"")
    return set(removed)


class _Relay:
    """Lasts as long as one connection to the broker."""

    def __init__(
        self, device: Device, broker: Broker, subscriber: Subscriber, control: Control, wait_s: float
    ) -> None:
        self._device, self._broker, self._subscriber, self._control = device, broker, subscriber, control
        self._wait_s = wait_s
        self.has_worked = self._online = False
        self._components: Components | None = None
        self._states: dict[str, bytes] = {}
        self._sync_s = self._repeat_s = -math.inf

    def run(self, stop: threading.Event) -> None:
        self._broker.subscribe(self._device.birth_topic)
        while not stop.is_set():
            if not self._subscriber.attached:
                self._subscriber.wait_attached(_POLL_S)
            event = self._subscriber.receive(_POLL_S if self._subscriber.attached else 0)
            if event or time.monotonic() >= self._sync_s:
                while event:
                    self._forward(event)
                    event = self._subscriber.receive(0)
                self._sync()
        self._set_online(False)

    def _forward(self, event: Event) -> None:
        if self._still_fresh(time.monotonic()):
            self._send(self._device.event_topic(event.camera), homeassistant.event_payload(event))
        else:
            _log.warning("dropped event %s, as the broker was slow to answer", event.id)

    def _sync(self) -> None:
        """Presence is asked of the worker, not pieced together from events, which can be missed."""
        self._sync_s = time.monotonic() + _SYNC_S
        self._broker.confirm()
        if not self._subscriber.attached:
            self._set_online(False)
            return
        asked_s = time.monotonic()
        try:
            status, visits = self._control.status(), self._control.present().visits
        except NoAnswerError as error:
            if self._components is None:
                _log.warning("%s", error)
            return
        components = self._device.components(status)
        if (
            self._broker.inbox.pop(self._device.birth_topic, None) == _ONLINE
            or components != self._components
        ):
            # Cameras stay: after the worker's restart, one may merely not have called yet.
            _rediscover(
                self._broker, self._device, components, keep=lambda key: not homeassistant.is_person(key)
            )
            self._components, self._states = components, {}
            self._repeat_s = time.monotonic() + _DISCOVERY_TAKES_S
        elif time.monotonic() >= self._repeat_s:
            self._states, self._repeat_s = {}, time.monotonic() + homeassistant.REPEAT_STATES_S
        states = self._device.states(status, visits)
        if states != self._states:
            if not self._still_fresh(asked_s):
                return
            for topic, payload in states.items():
                if payload != self._states.get(topic):
                    self._send(topic, payload)
            self._states = states
            self._broker.confirm()
        self._set_online(True)
        self.has_worked = True

    def _still_fresh(self, since_s: float) -> bool:
        """What is written to a stalled connection arrives when the stall ends, however late that is."""
        self._broker.confirm()
        return time.monotonic() - since_s <= self._wait_s

    def _send(self, topic: str, payload: bytes) -> None:
        self._broker.send(topic, payload, math.ceil(self._wait_s))

    def _set_online(self, online: bool) -> None:
        if online != self._online:
            self._broker.retain(self._device.availability_topic, _ONLINE if online else _OFFLINE)
            self._online, self._states = online, self._states if online else {}
            _log.info("online" if online else "offline")
