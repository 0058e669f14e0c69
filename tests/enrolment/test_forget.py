"""`forget`, with a real worker, journal and broker."""

import os
import shutil
import socket
import stat

import pytest
from processes import Showing, Site, events_until, free_port, listening, until

from edgeface.bundle import container
from edgeface.bundle.contents import read_bundle
from edgeface.vision.photos import read_photo

PERSON = "composite-b"


@pytest.fixture
def site(demo_bundle):
    with Site(demo_bundle) as site:
        yield site


def test_what_is_left_is_what_a_build_without_them_gives(trio, cli, tmp_path):
    (trio.root / "three").rename(trio.root / "the\N{COMBINING ACUTE ACCENT}")
    cli("build", trio.root, "-o", trio.bundle)
    cli("build", trio.root, "-o", tmp_path / "second.efb", "--channels", "embedding")
    with Site() as site:
        bundles = ["--bundle", trio.bundle, "--bundle", tmp_path / "second.efb"]
        result = cli("forget", "the\N{COMBINING ACUTE ACCENT}", *bundles, "--config", site.path)
    assert not result.failure and f"delete {trio.root}/thé too" in result.out
    assert len(list(tmp_path.glob("xdg/edgeface/build/*/*/*"))) == 4
    assert read_bundle(tmp_path / "second.efb").gallery.people == ["one", "two"]
    forgotten = container.pack(read_bundle(trio.bundle), "bundle")
    shutil.rmtree(next(trio.root.glob("the*")))
    trio.build()
    assert forgotten == container.pack(read_bundle(trio.bundle), "bundle")


def test_the_installed_bundle_keeps_its_place_owner_and_mode(site, cli):
    real = site.bundle.rename(site.folder / "real.efb")
    site.bundle.symlink_to(real)
    owner = (4321, 4321) if os.geteuid() == 0 else (os.getuid(), os.getgid())
    os.chown(real, *owner)
    real.chmod(0o640)
    assert not cli("forget", PERSON, "--config", site.path).failure
    assert (real.stat().st_uid, real.stat().st_gid, stat.S_IMODE(real.stat().st_mode)) == (*owner, 0o640)
    assert site.bundle.is_symlink() and PERSON.encode() not in real.read_bytes()


def test_a_wrong_name_or_a_missing_bundle_is_not_called_success(site, cli):
    before = site.bundle.read_bytes()
    assert f"did you mean {PERSON}?" in cli("forget", "Composite-b", "--config", site.path).failure
    assert site.bundle.read_bytes() == before
    site.bundle.unlink()
    assert "name yours with --bundle" in cli("forget", PERSON, "--config", site.path).failure


def test_a_broker_that_is_down_does_not_stop_the_other_steps(site, cli):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        site.configure(f'mqtt = {{host = "127.0.0.1", port = {deaf.getsockname()[1]}}}')
        assert "not wholly forgotten" in cli("forget", PERSON, "--config", site.path).failure
    assert PERSON not in read_bundle(site.bundle).gallery.people


def test_someone_in_view_leaves_no_trace_in_a_running_site(site, cli, composites, program):
    from edgeface.bridges.broker import Broker
    from edgeface.bridges.homeassistant import Device

    def announced():
        with Broker(site.config.mqtt) as broker:
            return broker.retained(Device(site.config.mqtt).discovery_topic) or b""

    site.spawn(program("mosquitto"), "-p", port := free_port())
    until(lambda: listening(port))
    site.configure(f'mqtt = {{host = "127.0.0.1", port = {port}}}')
    site.worker()
    bridge = site.start("mqtt")
    until(lambda: PERSON.encode() in announced())
    bridge.stop()
    subscriber = site.subscriber()
    with Showing(site.sender("door"), read_photo(composites[1])):
        events_until(subscriber, "identified", person=PERSON)
        result = cli("forget", PERSON, "--config", site.path)
    assert not result.failure and "erased" in result.out
    assert PERSON.encode() not in announced() and b"composite-a" in announced()
    assert all(PERSON.encode() not in path.read_bytes() for path in site.folder.glob("journal.sqlite*"))

    assert not cli("forget", "composite-a", "--config", site.path).failure
    last = cli("forget", "composite-c", "--config", site.path)
    assert "0 people left" in last.out and not last.failure
    with Showing(site.sender("gate"), read_photo(composites[2])):
        assert not any(event.person for event in events_until(site.subscriber(), "unknown", camera="gate"))
