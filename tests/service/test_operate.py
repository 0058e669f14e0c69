"""`edgeface run` and `edgeface doctor`."""

import os
import signal
from pathlib import Path

from processes import edgeface, events_until, free_port, listening, until


def children(process):
    """Process ids, by command."""
    ids = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return {Path(f"/proc/{pid}/cmdline").read_text().split("\0")[3]: int(pid) for pid in ids}


def test_run_starts_restarts_reloads_and_stops_every_part(site, resident, long_clip):
    port = free_port()
    site.configure(f"metrics.port = {port}\n[cameras]\n'-front door'.source = '{long_clip}'\nremote = {{}}")
    run, subscriber = site.start("run"), site.subscriber(after="0-0")
    assert events_until(subscriber, "identified")[-1].camera == "-front door"
    until(lambda: listening(port))
    os.kill(children(run)["camera"], signal.SIGKILL)
    assert events_until(subscriber, "identified")[-1].person == resident.name
    run.send_signal(signal.SIGHUP)
    run.says("reloaded: ")
    parts = children(run)
    assert set(parts) == {"worker", "camera", "metrics"}
    assert run.stop() == 0
    assert not any(Path(f"/proc/{pid}").exists() for pid in parts.values())


def test_run_ends_when_a_part_cannot_start(site):
    site.bundle.unlink()
    result = edgeface("run", "--config", site.path)
    assert result.returncode == 1 and "cannot read the bundle" in result.stderr


def test_doctor_passes_a_sound_set_up(site, long_clip):
    site.configure(f"[cameras.door]\nsource = '{long_clip}'\n[metrics]")
    result = edgeface("doctor", "--config", site.path)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "camera door: first frame is 640x480" in result.stdout and "CPUExecutionProvider" in result.stdout


def test_doctor_names_every_fault_and_its_remedy(site):
    site.configure(
        "recognition.provider = 'cuda'\nremote.frames = 'tcp://127.0.0.1:5550'\n"
        f"[cameras.door]\nsource = 'rtsp://me:hunter2@127.0.0.1:{free_port()}/'"
    )
    site.folder.chmod(0o755)
    site.path.chmod(0o644)
    site.config.journal.path.write_text("damaged" * 1000)
    result = edgeface("doctor", "--config", site.path)
    faults = dict(line[6:].split(": ", 1) for line in result.stdout.splitlines() if line.startswith("FAIL"))
    remedies = {
        "endpoints": "edgeface keys add",
        "secrets": "chmod o-r",
        "bundle": "install onnxruntime-gpu",
        "journal": "delete the file",
        "camera door": "check the camera, its address and its password",
    }
    assert result.returncode == 1 and list(faults) == list(remedies)
    assert all(remedies[name] in faults[name] for name in remedies)
    assert "hunter2" not in result.stdout + result.stderr
