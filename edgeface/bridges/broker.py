"""One connection to an MQTT 5 broker. It never reconnects, so no message is ever sent a second time."""

import socket
import ssl
import struct
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from edgeface.config import MqttSettings, read_secret
from edgeface.errors import EdgefaceError

_ANSWER_S = 5.0
_RETAINED_S = 0.3
_KEEPALIVE_S = 15
_NO_TOPIC = "edgeface/never-subscribed"


class BrokerError(EdgefaceError):
    """The broker cannot be reached, or stopped answering."""


class BrokerRefusedError(BrokerError):
    """The broker and the settings disagree, so that trying again is unlikely to help."""


class Broker:
    """Connects at once. Use it in a `with`, from one thread. Any method may raise `BrokerError`.

    `will` is a (topic, payload) that the broker retains if the connection breaks.
    """

    def __init__(
        self, settings: MqttSettings, client_id: str = "", will: tuple[str, bytes] | None = None
    ) -> None:
        context = _tls_context(settings)
        port = settings.port or (8883 if context else 1883)
        self.address = f"{settings.host}:{port}"
        self.inbox: dict[str, bytes] = {}
        """The latest message on each topic that was subscribed to."""
        self._unanswered: dict[int | None, str] = {}
        self._refusal: str | None = None
        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_publish = client.on_unsubscribe = self._on_answer
        if settings.password_file and not settings.username:
            raise EdgefaceError("the broker's password has no user; set mqtt.username or --username")
        client.username_pw_set(
            settings.username, read_secret(settings.password_file) if settings.password_file else None
        )
        if context:
            client.tls_set_context(context)
        if will:
            client.will_set(*will, qos=1, retain=True)
        self._connect(settings.host, port)

    def __enter__(self) -> "Broker":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self._client.disconnect()
        if link := self._client.socket():
            link.close()

    def send(self, topic: str, payload: bytes, expiry_s: int) -> None:
        """Publish at most once and unretained, so that nobody who is away is told later."""
        properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        properties.MessageExpiryInterval = expiry_s
        self._client.publish(topic, payload, qos=0, properties=properties)

    def retain(self, topic: str, payload: bytes) -> None:
        """Publish for later subscribers too. An empty payload clears the topic."""
        self._unanswered[self._client.publish(topic, payload, qos=1, retain=True).mid] = topic
        self._wait(lambda: not self._unanswered)

    def retained(self, topic: str) -> bytes:
        """What the broker holds on a topic; empty if nothing."""
        self.inbox.pop(topic, None)
        self.subscribe(topic)
        self.confirm()
        deadline_s = time.monotonic() + _RETAINED_S
        self._wait(lambda: topic in self.inbox or time.monotonic() > deadline_s)
        self._client.unsubscribe(topic)
        return self.inbox.pop(topic, b"")

    def subscribe(self, topic: str) -> None:
        self._client.subscribe(topic)

    def confirm(self) -> None:
        """A round trip with no effect: the broker is alive, and has read all that was sent before."""
        self._unanswered[self._client.unsubscribe(_NO_TOPIC)[1]] = _NO_TOPIC
        self._wait(lambda: not self._unanswered)

    def _connect(self, host: str, port: int) -> None:
        try:
            self._client.connect(host, port, _KEEPALIVE_S)
        except ssl.SSLCertVerificationError as error:
            raise BrokerRefusedError(
                f"the broker at {self.address} is not trusted ({error.verify_message});"
                " check mqtt.ca_file, and that mqtt.host is a name in its certificate"
            ) from None
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise BrokerError(
                f"cannot reach the broker at {self.address} ({cause}); check mqtt.host, port and tls"
            ) from None
        link = self._client.socket()
        assert isinstance(link, socket.socket)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Closing discards what is unsent. The kernel would otherwise deliver it when a cut network heals.
        link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        with ExitStack() as failure:
            failure.push(self)
            self._wait(self._client.is_connected)
            failure.pop_all()

    def _wait(self, done: Callable[[], bool]) -> None:
        deadline_s = time.monotonic() + _ANSWER_S
        while not done():
            failed = self._client.loop(0.05)
            if self._refusal:
                raise BrokerRefusedError(f"the broker at {self.address} refused {self._refusal}")
            if failed:
                raise BrokerError(
                    f"the broker at {self.address} closed the connection;"
                    " if that repeats, check the TLS settings and give each mqtt.device its own name"
                )
            if time.monotonic() > deadline_s and not done():
                raise BrokerError(f"the broker at {self.address} does not answer; check it and the network")

    def _on_connect(self, _client: Client, _data: None, _flags: Any, reason: ReasonCode, _more: Any) -> None:
        if reason.is_failure:
            self._refusal = f"us ({reason}); check mqtt.username and password_file, and that it speaks MQTT 5"

    def _on_message(self, _client: Client, _data: None, message: MQTTMessage) -> None:
        self.inbox[message.topic] = bytes(message.payload)

    def _on_answer(self, _client: Client, _data: None, number: int, reason: Any, _more: Any) -> None:
        topic = self._unanswered.pop(number, _NO_TOPIC)
        if topic != _NO_TOPIC and reason.is_failure:
            self._refusal = f"{topic} ({reason}); let this user write there"


def _tls_context(settings: MqttSettings) -> ssl.SSLContext | None:
    files = [path for path in (settings.ca_file, settings.cert_file, settings.key_file) if path]
    if not (settings.tls or files):
        return None
    if settings.key_file and not settings.cert_file:
        raise EdgefaceError("the TLS key has no certificate; set mqtt.cert_file or --cert-file")
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise EdgefaceError(
            f"cannot load {', '.join(map(str, files))} ({error.strerror}); give unencrypted PEM files"
        ) from None
    return context
