"""A camera process against a real RTSP server."""

import signal
import sys
from pathlib import Path

from processes import events_until, free_port, listening, until

PASSWORD = "hunter2"
SERVER = """
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers:
  - {{user: viewer, pass: {password}, permissions: [{{action: read}}]}}
  - {{user: sensor, pass: sensor, permissions: [{{action: publish}}]}}
paths:
  door:
"""
SENSOR = """
import av, sys, time
with av.open(sys.argv[1]) as clip, av.open(sys.argv[2], "w", "rtsp", {"rtsp_transport": "tcp"}) as server:
    stream = server.add_stream_from_template(clip.streams.video[0])
    for packet in clip.demux(video=0):
        packet.stream = stream
        server.mux(packet)
        time.sleep(1 / 15)
"""


def test_a_camera_that_is_off_or_silent_goes_offline_and_recovers(
    site, program, resident, long_clip, systemd
):
    port, mediamtx = free_port(), program("mediamtx")
    (site.folder / "mediamtx.yml").write_text(SERVER.format(port=port, password=PASSWORD))
    site.configure(
        f"[cameras.door]\nsource = 'rtsp://viewer:{PASSWORD}@127.0.0.1:{port}/door'\ntimeout_s = 3"
    )
    worker, subscriber = site.worker(), site.subscriber()

    camera = site.start("camera", "--name", "door", env=systemd.environment)
    events = events_until(subscriber, "camera", online=False)
    systemd.hears("WATCHDOG=1", afresh=True)

    server = site.spawn(mediamtx, "mediamtx.yml", cwd=site.folder)
    until(lambda: listening(port))
    sensor = site.spawn(
        sys.executable, "-c", SENSOR, long_clip, f"rtsp://sensor:sensor@127.0.0.1:{port}/door"
    )
    events += events_until(subscriber, "identified", person=resident.name)

    server.send_signal(signal.SIGSTOP)
    events += events_until(subscriber, "camera", online=False)
    assert events[-2].type == "left" and "RTSP stream" in events[-1].reason
    sensor.kill()
    server.send_signal(signal.SIGCONT)
    site.spawn(*sensor.args)
    events += events_until(subscriber, "identified", person=resident.name)

    command_line = Path(f"/proc/{camera.pid}/cmdline").read_text()
    server.send_signal(signal.SIGSTOP)
    assert camera.stop() == 0
    assert PASSWORD not in f"{camera.log} {worker.log} {events} {site.control.status()} {command_line}"
