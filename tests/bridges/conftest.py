"""A real broker, and a scripted worker behind the real sockets."""

import json
import signal
import threading
import time
from contextlib import ExitStack

import msgspec
import paho.mqtt.client as paho
import pytest
from processes import Site, free_port, listening, until

from edgeface.records import Event, rfc3339
from edgeface.service.publisher import Publisher
from edgeface.transport import messages
from edgeface.transport.server import Server


class ScriptedWorker:
    """Publishes the events that it is told to, and answers with whatever its attributes hold."""

    def __init__(self, site, people=("composite-a", "composite-b"), cameras=("door",)):
        self.people, self.cameras, self.previews, self.asked = people, cameras, {}, []
        self._site, self._outbox, self._done = site, [], threading.Event()
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()
        site.callback(self.stop)

    def emit(self, kind, person=None, camera="door", track=1, **fields):
        event = Event(
            type=kind, camera=camera, track=track, time=rfc3339(time.time()), person=person, **fields
        )
        self._outbox.append(event)
        until(lambda: not self._outbox)

    def stop(self):
        self._done.set()
        self._thread.join()

    def _serve(self):
        config = self._site.config
        with Server(config.endpoints, config.remote) as server:
            publisher = Publisher(server.events, config.journal, config.endpoints.events)
            while not self._done.is_set():
                publisher.greet()
                publisher.tick(time.monotonic())
                if self._outbox:
                    publisher.publish(self._outbox[:1])
                    del self._outbox[0]
                if server.control.poll(20):
                    *route, body = server.control.recv_multipart()
                    self.asked.append(request := msgspec.json.decode(body, type=messages.Request))
                    answer = self._answer(request, publisher)
                    verdict = messages.ERROR if isinstance(answer, str) else messages.OK
                    server.control.send_multipart([*route, verdict, msgspec.json.encode(answer)])
            publisher.journal.close()

    def _answer(self, request, publisher):
        if isinstance(request, messages.AskPresent):
            return publisher.present()
        if isinstance(request, messages.AskHistory):
            return publisher.journal.read(None, None, request.last)
        if isinstance(request, messages.AskPreview):
            return self.previews.get(request.camera, f"camera {request.camera} has no picture")
        health = {"online": True, "reason": None, "width": 640, "height": 480, "fps": 15.0, "lag_s": 0.004}
        health |= {"frames": 900, "dropped": 2, "busy_s": 1.0, "stage_s": {}}
        return messages.WorkerStatus(
            start=publisher.start,
            seq=publisher.seq,
            uptime_s=60.0,
            checksum="c" * 64,
            people=self.people,
            provider="cpu",
            threads=1,
            cameras=tuple(messages.CameraStatus(name=name, **health) for name in self.cameras),
            events={},
            counts={},
        )


class Mosquitto:
    """It keeps retained messages and sessions over a restart, and even queues QoS 0: the worst case."""

    def __init__(self, site, program):
        self._site, self._program, self.port = site, program, free_port()

    def start(self, more="allow_anonymous true", keep=True):
        path = self._site.folder / "mosquitto.conf"
        path.write_text(
            f"user root\npersistence {str(keep).lower()}\npersistence_location {self._site.folder}/\n"
            f"queue_qos0_messages true\nlistener {self.port} 127.0.0.1\n{more}\n"
        )
        self._process = self._site.spawn(self._program, "-c", path)
        until(lambda: listening(self.port) or self._process.poll() is not None)
        assert self._process.poll() is None, self._process.log
        return self

    def stop(self):
        self._process.stop()

    def freeze(self, frozen):
        self._process.send_signal(signal.SIGSTOP if frozen else signal.SIGCONT)

    def listen(self, session=""):
        listener = Listener(self.port, session)
        self._site.callback(listener.close)
        return listener


class Listener:
    """Hears every topic. With a `session`, the broker keeps messages for it while it is away."""

    def __init__(self, port, session):
        self.messages, self._subscribed = [], []
        self.client = client = paho.Client(paho.CallbackAPIVersion.VERSION2, session, protocol=paho.MQTTv5)
        client.on_message = lambda _client, _data, message: self.messages.append(message)
        client.on_subscribe = lambda *_: self._subscribed.append(True)
        properties = paho.Properties(paho.PacketTypes.CONNECT)
        properties.SessionExpiryInterval = 3600 if session else 0
        client.connect("127.0.0.1", port, clean_start=not session, properties=properties)
        client.loop_start()
        # A message keeps its sender's retain flag; the second answer follows all that was retained.
        client.subscribe("#", options=paho.SubscribeOptions(qos=1, retainAsPublished=True))
        client.subscribe("$nothing")
        until(lambda: len(self._subscribed) == 2)

    def on(self, topic):
        return [one.payload.decode() for one in self.messages if paho.topic_matches_sub(topic, one.topic)]

    def json(self, topic):
        return [json.loads(payload) for payload in self.on(topic) if payload]

    def wait_for(self, topic, payload):
        until(lambda: self.on(topic)[-1:] == [payload])

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()


@pytest.fixture
def new_site():
    with ExitStack() as stack:
        yield lambda bundle=None: stack.enter_context(Site(bundle))


@pytest.fixture
def scripted_worker():
    return ScriptedWorker


@pytest.fixture
def mosquitto(new_site, program):
    """A broker that is not yet started."""
    return Mosquitto(new_site(), program("mosquitto"))
