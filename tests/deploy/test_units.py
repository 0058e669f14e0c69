import re
import shutil
import subprocess
from pathlib import Path

import pytest

from edgeface.config import CameraSettings, Config, Endpoints, MetricsSettings, MqttSettings
from edgeface.service.parts import Part
from edgeface.service.units import unit_name, write_drop_ins
from edgeface.tuning import RecognitionSettings

ROOT = Path(__file__).parents[2]
JETSON = Config(
    recognition=RecognitionSettings(provider="tensorrt"),
    cameras={
        "door": CameraSettings(source="0"),
        "csi": CameraSettings(source="jetson:0"),
        "far": CameraSettings(),
    },
    mqtt=MqttSettings(),
)
# JetPack 6 has systemd 249, which ignores what it does not know. The newest here, ProtectProc, is from 247.
KNOWN_TO_249 = """After CacheDirectory CacheDirectoryMode CapabilityBoundingSet Description DeviceAllow DevicePolicy
Environment ExecReload ExecStart Group InaccessiblePaths LimitCORE LockPersonality MemoryMax NoNewPrivileges PartOf
PrivateDevices PrivateTmp ProtectClock ProtectControlGroups ProtectHome ProtectHostname ProtectKernelLogs
ProtectKernelModules ProtectKernelTunables ProtectProc ProtectSystem RemoveIPC Restart RestartSec
RestrictAddressFamilies RestrictNamespaces RestrictRealtime RestrictSUIDSGID RuntimeDirectory RuntimeDirectoryMode
RuntimeDirectoryPreserve StartLimitIntervalSec StateDirectory StateDirectoryMode SupplementaryGroups
SystemCallArchitectures SystemCallErrorNumber SystemCallFilter TimeoutStartSec TimeoutStopSec Type UMask User
WantedBy Wants WatchdogSec"""


@pytest.fixture
def folder(tmp_path):
    """The units, with a program that exists here."""
    for unit in ROOT.glob("systemd/edgeface*"):
        (tmp_path / unit.name).write_text(
            unit.read_text().replace("/opt/edgeface/venv/bin/edgeface", shutil.which("true"))
        )
    return tmp_path


@pytest.mark.parametrize(
    "config", [Config(cameras={"a": CameraSettings(source="0")}, metrics=MetricsSettings()), JETSON]
)
def test_units_verify_cleanly_and_are_little_exposed(folder, program, config):
    def analyze(*words):
        result = subprocess.run(
            [program("systemd-analyze"), *words], cwd=folder, capture_output=True, text=True
        )
        assert (result.returncode, result.stderr) == (0, ""), result.stdout

    units = [f"./{unit}" for unit in write_drop_ins(config, folder)]
    analyze("verify", "--recursive-errors=no", "./edgeface.target", *units)
    analyze("security", "--offline=true", "--threshold=25", *units)


def test_units_use_only_what_systemd_249_knows(folder):
    write_drop_ins(JETSON, folder)
    text = "".join(path.read_text() for path in folder.rglob("*") if path.is_file())
    assert set(re.findall(r"^(\w+)=", text, re.MULTILINE)) <= set(KNOWN_TO_249.split())
    assert set(re.findall(r"^Type=(.*)", text, re.MULTILINE)) == {"notify", "exec"} and "%d" not in text


def test_drop_ins_follow_the_settings_and_leave_the_users_own(folder):
    cameras = ["edgeface-camera@door.service", "edgeface-camera@csi.service"]
    assert write_drop_ins(JETSON, folder) == [
        "edgeface-worker.service",
        *cameras,
        "edgeface-bridge@mqtt.service",
    ]
    (own := folder / "edgeface-worker.service.d/override.conf").touch()
    satellite = Config(endpoints=Endpoints(key=Path("key")), cameras={"door": CameraSettings(source="0")})
    assert write_drop_ins(satellite, folder) == cameras[:1]
    assert {path.parent.name for path in folder.glob("*.d/*") if path != own} == {"edgeface.target.d"}
    assert own.exists()


@pytest.mark.parametrize("name", ["front door", "entrée-2/a", ".x%i$HOME\\'"])
def test_any_camera_name_is_escaped_as_systemd_does(program, name):
    words = [program("systemd-escape"), "--template=edgeface-camera@.service", name]
    assert unit_name(Part("camera", name)) == subprocess.check_output(words, text=True).strip()
