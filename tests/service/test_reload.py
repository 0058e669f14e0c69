import shutil
import signal
import stat

import pytest
from processes import Showing, edgeface, events_until, refusal, until


@pytest.fixture(scope="module")
def without_resident(bundle_of, demo_clip, resident, tmp_path_factory):
    photos = tmp_path_factory.mktemp("photos") / "photos"
    shutil.copytree(demo_clip.with_name("photos"), photos, ignore=lambda *_: [resident.name])
    return bundle_of(photos)


def test_a_copy_in_place_is_taken_once_whole_and_a_removed_person_is_not_named_again(
    site, resident, without_resident
):
    worker, subscriber, data = site.worker(), site.subscriber(), without_resident.read_bytes()
    with Showing(site.sender("door"), resident.picture), site.bundle.open("wb", buffering=0) as file:
        file.write(data[: len(data) // 2])
        worker.says("keeping the bundle in use")
        assert events_until(subscriber, "identified")[-1].person == resident.name
        file.write(data[len(data) // 2 :])
        later = events_until(subscriber, "left")
        frames = site.camera_status("door").frames
        until(lambda: site.camera_status("door").frames > frames + 20)
        later += iter(lambda: subscriber.receive(0.1), None)
    assert {event.person for event in later} == {None}
    assert resident.name not in site.control.status().people


def test_install_verifies_first_and_keeps_the_bundle_private(site, demo_bundle, without_resident):
    (site.folder / "bad.efb").write_bytes(without_resident.read_bytes()[:-1] + b"?")
    assert "corrupt" in refusal("install", site.folder / "bad.efb", "--config", site.path)
    assert site.bundle.read_bytes() == demo_bundle.read_bytes()
    assert edgeface("install", without_resident, "--config", site.path).returncode == 0
    assert site.bundle.read_bytes() == without_resident.read_bytes()
    assert stat.S_IMODE(site.bundle.stat().st_mode) == 0o600


def test_many_visits_and_reloads_leave_a_visit_whole_and_the_worker_no_larger(site, resident):
    site.configure("[worker]\nthreads = 1\n")  # A second would start at any moment, and pass for growth.
    worker, subscriber, usage = site.worker(), site.subscriber(), []
    busy, index = site.sender("busy"), 0
    with Showing(site.sender("door"), resident.picture):
        identified = events_until(subscriber, "identified")[-1]
        for reloads in range(1, 11):
            worker.send_signal(signal.SIGHUP)
            for _ in range(10):
                until(lambda: busy.send_state("end", wait_s=1))
                busy.send_frame(resident.picture, index := index + 1, 1e9, index)
            worker.says("reloaded: ", reloads)
            usage.append(worker.usage())
        assert site.control.present().visits[0].id == identified.id
        # The least, as memory goes back a moment after each swap.
        early = [min(column) for column in zip(*usage[2:6], strict=True)]
        assert until(
            lambda: all(now <= 1.05 * then for now, then in zip(worker.usage(), early, strict=True)), 20
        )
