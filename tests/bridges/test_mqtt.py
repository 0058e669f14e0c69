"""The bridge as a process, against mosquitto on loopback."""

import json
import re
import signal
import subprocess
import time

import pytest
from processes import edgeface, free_port, refusal, until

from edgeface.bridges.mqtt import forget_person
from edgeface.errors import EdgefaceError

AVAILABILITY = "edgeface/hall/availability"
DISCOVERY = "homeassistant/device/edgeface_hall/config"
EVENTS = "edgeface/hall/camera/door/event"
PRESENCE = "edgeface/hall/camera/door/presence"
PERSON = "edgeface/hall/person/composite-a"


def configure(site, broker, device="hall", more=""):
    site.configure(f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\ndevice = {json.dumps(device)}\n{more}')
    return site


def bridge(site, *arguments):
    """A bridge that is passing events on."""
    process = site.start("mqtt", *arguments)
    process.says("online")
    return process


def heard_up_to_a_marker(worker, listener):
    """The types of all events heard, once a fresh one has shown that nothing earlier is on its way."""
    worker.emit("left", track=99)
    until(lambda: any(event["track"] == 99 for event in listener.json(EVENTS)))
    return [event["type"] for event in listener.json(EVENTS) if event["track"] != 99]


@pytest.fixture
def site(new_site, mosquitto):
    return configure(new_site(), mosquitto.start())


def test_a_visit_gives_events_and_presence_of_which_nothing_is_retained(site, mosquitto, scripted_worker):
    worker, listener = scripted_worker(site), mosquitto.listen()
    bridge(site)
    listener.wait_for(PERSON, "OFF")
    worker.emit("identified", "composite-a", confidence=0.999)
    worker.emit("unknown", track=2)
    until(lambda: any(one["count"] == 2 for one in listener.json(PRESENCE)))
    assert listener.json(PRESENCE)[-1] == {
        "online": True,
        "count": 2,
        "people": ["composite-a"],
        "unknown": 1,
    }
    assert listener.on(PERSON)[-1] == "ON"
    worker.emit("left", "composite-a", outcome="known")
    listener.wait_for(PERSON, "OFF")

    told = [(event["event_type"], event["person"]) for event in listener.json(EVENTS)]
    assert told == [("identified", "composite-a"), ("unknown", None), ("left", "composite-a")]
    assert {message.topic for message in listener.messages if message.retain} == {AVAILABILITY, DISCOVERY}
    assert all(one.retain or 0 < one.properties.MessageExpiryInterval <= 10 for one in listener.messages)
    (discovery,) = listener.json(DISCOVERY)
    assert discovery["availability_topic"] == AVAILABILITY and discovery["origin"]["name"]
    assert discovery["components"]["event__door"]["state_topic"] == EVENTS
    assert {kind for kind, _ in told} <= set(discovery["components"]["event__door"]["event_types"])
    assert all(listener.on(one["state_topic"]) for one in discovery["components"].values())


def test_home_assistant_is_told_everything_again_when_it_starts(site, mosquitto, scripted_worker):
    scripted_worker(site).emit("identified", "composite-a")
    bridge(site)
    listener = mosquitto.listen()
    listener.client.publish(DISCOVERY, b"", retain=True)
    listener.wait_for(DISCOVERY, "")
    listener.client.publish("homeassistant/status", "online")
    until(lambda: listener.on(DISCOVERY)[-1])
    listener.wait_for(PERSON, "ON")
    assert not listener.on(EVENTS)


def test_availability_follows_the_worker_a_stop_and_a_crash(site, mosquitto, scripted_worker):
    listener, process = mosquitto.listen(), site.start("mqtt")
    listener.wait_for(AVAILABILITY, "offline")
    worker = scripted_worker(site)
    worker.emit("identified", "composite-a")
    listener.wait_for(PERSON, "ON")
    listener.wait_for(AVAILABILITY, "online")
    worker.stop()
    listener.wait_for(AVAILABILITY, "offline")
    scripted_worker(site)
    listener.wait_for(AVAILABILITY, "online")
    assert listener.on(PERSON)[-1] == "OFF"
    assert process.stop() == 0
    listener.wait_for(AVAILABILITY, "offline")
    process = bridge(site)
    listener.wait_for(AVAILABILITY, "online")
    process.kill()
    listener.wait_for(AVAILABILITY, "offline")


@pytest.mark.parametrize("keep", [True, False])
def test_a_restarted_broker_gets_the_device_again_but_no_old_identity(site, mosquitto, scripted_worker, keep):
    worker, process, listener = scripted_worker(site), bridge(site), mosquitto.listen()
    worker.emit("identified", "composite-a")
    listener.wait_for(PERSON, "ON")
    listener.close()
    mosquitto.stop()
    process.says("retrying")
    worker.emit("left", "composite-a")
    worker.emit("identified", "composite-b", track=2)
    worker.emit("left", "composite-b", track=2)
    listener = mosquitto.start(keep=keep).listen()
    process.says("online", 2)
    assert heard_up_to_a_marker(worker, listener) == []
    assert listener.on(DISCOVERY) and "ON" not in listener.on("edgeface/hall/person/+")


def test_a_subscriber_that_was_away_gets_no_old_identity(site, mosquitto, scripted_worker):
    worker, watcher = scripted_worker(site), mosquitto.listen()
    configure(site, mosquitto, more="event_expiry_s = 3")
    bridge(site)
    mosquitto.listen("away").close()
    worker.emit("identified", "composite-a")
    watcher.wait_for(PERSON, "ON")
    worker.emit("left", "composite-a")
    watcher.wait_for(PERSON, "OFF")
    time.sleep(3)  # The expiry itself.
    listener = mosquitto.listen("away")
    assert heard_up_to_a_marker(worker, listener) == []
    assert "ON" not in listener.on(PERSON)


@pytest.mark.parametrize("stalled", ["broker", "bridge"])
def test_an_event_that_a_stall_delayed_is_dropped(site, mosquitto, scripted_worker, stalled):
    configure(site, mosquitto, more="event_expiry_s = 3")
    worker, process, listener = scripted_worker(site), bridge(site), mosquitto.listen()

    def freeze(frozen):
        process.send_signal(signal.SIGSTOP if frozen else signal.SIGCONT)

    freeze = mosquitto.freeze if stalled == "broker" else freeze
    freeze(True)
    worker.emit("identified", "composite-a")
    worker.emit("left", "composite-a")
    time.sleep(3)  # The expiry itself.
    freeze(False)
    until(lambda: re.search("missed|dropped", process.log))
    assert heard_up_to_a_marker(worker, listener) == []
    assert "ON" not in listener.on(PERSON)


def test_two_devices_with_odd_names_stay_apart(new_site, mosquitto, scripted_worker):
    people = (
        "Zoë",
        "Zoe",
        "zoe",
        "a+b",
        "a#b",
        "a/b",
        "O'Neil Jr.",
        "<b>",
        "李明",
        "王芳",
        "{{ 1 }}",
        "x" * 255,
    )
    listener, workers = mosquitto.start().listen(), []
    for device in ("hall/#", "hall/+"):
        site = configure(new_site(), mosquitto, device)
        workers.append(scripted_worker(site, people, ("front #1", "front +1")))
        bridge(site)
    workers[1].emit("identified", "李明", camera="front +1")
    until(lambda: "ON" in listener.on("edgeface/+/person/+"))

    found = {
        one["device"]["name"]: one["components"] for one in listener.json("homeassistant/device/+/config")
    }
    entities = [one for components in found.values() for one in components.values()]
    assert len({one["unique_id"] for one in entities}) == 2 * (len(people) + 6)
    assert all(re.fullmatch(r"[a-z0-9_/-]+", message.topic) for message in listener.messages)
    for device, lit, told in (("hall/#", [], []), ("hall/+", ["李明"], ["李明"])):
        topics = {one["name"]: one["state_topic"] for one in found[device].values()}
        assert [person for person in people if "ON" in listener.on(topics[person])] == lit
        assert [event["person"] for event in listener.json(topics["front +1 visit"])] == told
        assert not listener.on(topics["front #1 visit"])


def test_people_who_leave_the_bundle_leave_the_broker_and_cameras_stay(site, mosquitto, scripted_worker):
    worker, listener = (
        scripted_worker(site, ("composite-a", "composite-b", "composite-c")),
        mosquitto.listen(),
    )
    process = bridge(site)
    worker.people = worker.people[1:]
    until(lambda: len(listener.json(DISCOVERY)) == 3)
    assert listener.json(DISCOVERY)[1]["components"]["person__composite-a"] == {"platform": "binary_sensor"}
    process.stop()
    worker.people, worker.cameras = worker.people[1:], ()
    bridge(site)
    (discovery,) = mosquitto.listen().json(DISCOVERY)
    assert set(discovery["components"]) == {
        "event__door",
        "presence__door",
        "online__door",
        "person__composite-c",
    }


def test_a_crowd_gets_no_entities_of_its_own(site, mosquitto, scripted_worker):
    scripted_worker(site, tuple(f"member-{number}" for number in range(101)))
    bridge(site)
    assert "member" not in mosquitto.listen().on(DISCOVERY)[0]


def test_forgetting_and_removing_work_without_a_bridge(site, mosquitto, scripted_worker):
    scripted_worker(site, ("Zoë", "composite-b"))
    bridge(site).stop()
    assert forget_person(site.config.mqtt, "Zoe\u0308")
    assert not forget_person(site.config.mqtt, "Zoë")
    retained = " ".join(mosquitto.listen().on("#"))
    assert "composite-b" in retained and "zo" not in retained.lower()
    assert edgeface("mqtt", "--config", site.path, "--remove").returncode == 0
    assert not mosquitto.listen().messages
    mosquitto.stop()
    with pytest.raises(EdgefaceError, match="cannot reach the broker"):
        forget_person(site.config.mqtt, "composite-b")


def test_credentials_and_a_broker_that_starts_later(new_site, mosquitto, scripted_worker, program):
    site = configure(new_site(), mosquitto, more='username = "hall"\npassword_file = "password"')
    (site.folder / "password").write_text("right-secret\r\n")
    (site.folder / "wrong").write_text("wrong-secret")
    (users := site.folder / "users").write_text("hall:right-secret\n")
    (rules := site.folder / "rules").write_text("user hall\ntopic readwrite edgeface/hall/#\n")
    subprocess.run([program("mosquitto_passwd"), "-U", users], check=True)
    scripted_worker(site)
    process = site.start("mqtt")
    process.says("cannot reach")
    mosquitto.start(f"password_file {users}\nacl_file {rules}")
    assert process.finish() == 1 and f"refused {DISCOVERY}" in process.log
    mosquitto.stop()
    rules.write_text(f"{rules.read_text()}topic readwrite {DISCOVERY}\n")
    mosquitto.start(f"password_file {users}\nacl_file {rules}")
    line = refusal("mqtt", "--config", site.path, "--password-file", site.folder / "wrong")
    assert "mqtt.username" in line and "secret" not in line + process.log + bridge(site).log


def test_tls_checks_the_broker_and_shows_a_client_certificate(new_site, mosquitto, scripted_worker, program):
    site, port = new_site(), free_port()
    for name in ("broker", "client"):
        words = (
            f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN={name}"
            f" -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
        )
        subprocess.run([program("openssl"), *words.split()], cwd=site.folder, check=True, capture_output=True)
    mosquitto.start(
        f"allow_anonymous true\nlistener {port} 127.0.0.1\nrequire_certificate true\n"
        f"cafile {site.folder}/client.pem\ncertfile {site.folder}/broker.pem\n"
        f"keyfile {site.folder}/broker.key"
    )
    configure(site, mosquitto, more='cert_file = "client.pem"\nkey_file = "client.key"')
    secure = ("mqtt", "--config", site.path, "--port", port)
    trusting = (*secure, "--ca-file", site.folder / "broker.pem")
    assert "not trusted" in refusal(*secure)
    assert "not trusted" in refusal(*trusting, "--host", "localhost")
    worker = scripted_worker(site)
    bridge(site, *trusting[3:])
    assert heard_up_to_a_marker(worker, mosquitto.listen()) == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--password-file missing", "has no user"),
        ("--username hall --password-file missing", "missing: No such file"),
        ("--ca-file missing", "cannot load missing"),
        ("--key-file missing", "has no certificate"),
    ],
)
def test_a_mistake_is_one_line(options, cause):
    assert cause in refusal("mqtt", "--host", "127.0.0.1", "--port", free_port(), *options.split())
