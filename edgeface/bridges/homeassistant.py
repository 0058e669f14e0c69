"""One device's MQTT topics and payloads, in the form that Home Assistant discovers."""

import hashlib
import re
import socket
import unicodedata
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, get_args

import msgspec

from edgeface.config import MqttSettings
from edgeface.records import Event, EventType
from edgeface.transport.messages import WorkerStatus

MAX_PERSON_ENTITIES = 100
REPEAT_STATES_S = 10
_STATE_LASTS_S = 35
Components = dict[str, dict[str, Any]]


class _Discovery(msgspec.Struct):
    components: Components


def slug(name: str) -> str:
    """A name's place in topics and ids. A plain one stands as it is; a hash keeps the others apart."""
    if len(name) <= 40 and re.fullmatch(r"[a-z0-9]+([_-][a-z0-9]+)*", name):
        return name
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    digest = hashlib.sha256(unicodedata.normalize("NFC", name).encode(errors="backslashreplace")).hexdigest()
    return f"{'-'.join(re.findall('[a-z0-9]+', letters))[:24] or 'x'}--{digest[:10]}"


def person_key(person: str) -> str:
    return f"person__{slug(person)}"


def is_person(key: str) -> bool:
    return key.startswith("person__")


def components_in(discovery: bytes) -> Components:
    """The entities of a discovery message; none if it is empty or not ours."""
    try:
        components = msgspec.json.decode(discovery, type=_Discovery).components
    except (msgspec.DecodeError, UnicodeDecodeError):
        return {}
    return {key: one for key, one in components.items() if {"platform", "unique_id"} <= one.keys()}


def event_payload(event: Event) -> bytes:
    return msgspec.json.encode({"event_type": event.type, **msgspec.structs.asdict(event)})


class Device:
    def __init__(self, settings: MqttSettings) -> None:
        self.name = settings.device or socket.gethostname()
        self.id = f"edgeface_{slug(self.name)}"
        self.root = f"{settings.topic_prefix}/{slug(self.name)}"
        self.availability_topic = f"{self.root}/availability"
        self.discovery_topic = f"{settings.discovery_prefix}/device/{self.id}/config"
        self.birth_topic = f"{settings.discovery_prefix}/status"

    def event_topic(self, camera: str) -> str:
        return f"{self.root}/camera/{slug(camera)}/event"

    def presence_topic(self, camera: str) -> str:
        return f"{self.root}/camera/{slug(camera)}/presence"

    def person_topic(self, person: str) -> str:
        return f"{self.root}/person/{slug(person)}"

    def discovery(self, components: Components) -> bytes:
        return msgspec.json.encode(
            {
                "device": {"identifiers": [self.id], "name": self.name, "model": "edgeface"},
                "origin": {"name": "edgeface", "sw_version": version("edgeface")},
                "availability_topic": self.availability_topic,
                "components": components,
            }
        )

    def components(self, status: WorkerStatus) -> Components:
        found: Components = {}
        for camera in (one.name for one in status.cameras):
            found |= {f"{kind}__{slug(camera)}": one for kind, one in self._camera_components(camera).items()}
        for person in _with_entities(status.people):
            found[person_key(person)] = _binary_sensor(person, self.person_topic(person), "occupancy")
        return {key: {**one, "unique_id": f"{self.id}__{key}"} for key, one in found.items()}

    def states(self, status: WorkerStatus, visits: Sequence[Event]) -> dict[str, bytes]:
        """The payload of every state topic, given the decided visits in progress."""
        present = {visit.person for visit in visits}
        states = {
            self.person_topic(person): b"ON" if person in present else b"OFF"
            for person in _with_entities(status.people)
        }
        for camera in status.cameras:
            here = [visit.person for visit in visits if visit.camera == camera.name]
            states[self.presence_topic(camera.name)] = msgspec.json.encode(
                {
                    "online": camera.online,
                    "count": len(here),
                    "people": sorted(filter(None, here)),
                    "unknown": here.count(None),
                }
            )
        return states

    def _camera_components(self, camera: str) -> Components:
        topic = self.presence_topic(camera)
        return {
            "event": {
                "platform": "event",
                "name": f"{camera} visit",
                "icon": "mdi:face-recognition",
                "state_topic": self.event_topic(camera),
                "event_types": list(get_args(EventType)),
            },
            "presence": {
                **_binary_sensor(f"{camera} presence", topic, "occupancy"),
                "value_template": "{{ iif(value_json.count, 'ON', 'OFF') if value_json.online else None }}",
                "json_attributes_topic": topic,
            },
            "online": {
                **_binary_sensor(f"{camera} online", topic, "connectivity"),
                "value_template": "{{ 'ON' if value_json.online else 'OFF' }}",
                "entity_category": "diagnostic",
            },
        }


def _with_entities(people: Sequence[str]) -> Sequence[str]:
    return people if len(people) <= MAX_PERSON_ENTITIES else ()


def _binary_sensor(name: str, topic: str, device_class: str) -> dict[str, Any]:
    return {
        "platform": "binary_sensor",
        "name": name,
        "device_class": device_class,
        "state_topic": topic,
        "expire_after": _STATE_LASTS_S,
    }
