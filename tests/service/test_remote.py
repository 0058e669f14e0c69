"""A camera and a subscriber in another network namespace, over a link that loses packets."""

import json
import os
import subprocess

import pytest
from processes import EDGEFACE, edgeface, events_until, until

WORKER, CAMERA = "192.0.2.1", "192.0.2.2"


@pytest.fixture
def hosts(site, program):
    """Two namespaces, joined only to each other. Each is the prefix that runs a command in it."""
    ip, names = program("ip"), [f"edgeface-{os.getpid()}-{side}" for side in "ab"]
    if os.geteuid() != 0:
        pytest.skip("needs root, to make network namespaces")

    def run(words):
        subprocess.run([ip, *words.split()], check=True)

    for name in names:
        run(f"netns add {name}")
        site.callback(run, f"netns delete {name}")
    run(f"link add wire netns {names[0]} type veth peer wire netns {names[1]}")
    for name, address in zip(names, (WORKER, CAMERA), strict=True):
        run(f"-n {name} address add {address}/24 dev wire")
        run(f"-n {name} link set wire gso_max_segs 1 up")
    return [[ip, "netns", "exec", name] for name in names]


def test_names_cross_a_lossy_link_and_a_partition_heals(site, hosts, program, resident, long_clip):
    def lose(percent):
        rule = f"numgen random mod 100 <= {percent - 1} counter drop"
        chain = f"chain lossy {{ type filter hook input priority 0; {rule}; }}"
        for host in hosts:
            subprocess.run(
                [*host, program("nft"), f"flush ruleset; table ip test {{ {chain}; }}"], check=True
            )

    frames, events, control = (f"tcp://{WORKER}:{port}" for port in (5550, 5551, 5552))
    site.configure(f"[remote]\nframes = '{frames}'\nevents = '{events}'\ncontrol = '{control}'")
    for role in ("camera", "subscriber"):
        assert (
            edgeface("keys", "add", role, "--role", role, "--config", site.path, cwd=site.folder).returncode
            == 0
        )
    lose(5)
    site.spawn(*hosts[0], *EDGEFACE, "worker", "--config", site.path)
    local, remote = site.subscriber(), [*hosts[1], *EDGEFACE]
    watching = ["watch", "--json", "--events", events, "--control", control, "--key", "subscriber.key"]
    watch = site.spawn(*remote, *watching, "--after", f"{local.start}-0", cwd=site.folder)
    site.spawn(*remote, "camera", long_clip, "--frames", frames, "--key", "camera.key", cwd=site.folder)
    seen = events_until(local, "identified", person=resident.name)
    until(lambda: b"packets 0 " not in subprocess.check_output([*hosts[0], "nft", "list", "ruleset"]))

    lose(100)
    seen += events_until(local, "camera", online=False)
    lose(5)
    seen += events_until(local, "identified", person=resident.name)
    until(lambda: len(watch.lines) >= len(seen))
    assert [json.loads(line)["id"] for line in watch.lines[: len(seen)]] == [event.id for event in seen]
