import re
from pathlib import Path

import msgspec
import pytest

from edgeface import config
from edgeface.config import load_config, read_secret
from edgeface.errors import EdgefaceError
from edgeface.tuning import RecognitionSettings

ROOT = Path(__file__).parents[1]


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "s.toml").write_bytes(text.encode(encoding))
    return load_config(tmp_path / "s.toml")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("bundel = 'x'", "bundel: no such key"),
        ("bundle = 3", "bundle: expected a path"),
        ("cameras = 3", "cameras: expected `object`"),
        ("remote = 3", "remote: expected `object`"),
        ("cameras.door = 'x'", "cameras.door: expected `object`"),
        ("[cameras.door]\nsorce = 'x'", "cameras.door.sorce: no such key"),
        ("[cameras.door]\nsource = 0", "cameras.door.source: expected `str"),
        ("[cameras.door]\nrotate = 45", "cameras.door.rotate: invalid"),
        ("[cameras.door]\nfps = nan", "cameras.door.fps: expected"),
        (
            "[cameras.door]\nzones.step = [[0, 0], [1, 0], [640, 1]]",
            "cameras.door.zones.step[2][0]: expected",
        ),
        ('[cameras."a\\nb"]', "cameras.'a\\nb': expected text"),
        ("[mqtt]\ntopic_prefix = 'a/#'", "mqtt.topic_prefix: expected text"),
        ("[mqtt]\npassword = 'hunter2'", "mqtt.password: no such key"),
        ("[recognition]\nprovider = 'gpu'", "recognition.provider: invalid"),
        ("[journal]\nkeep_days = 0", "journal.keep_days: expected"),
        ("\n[cameras.door]\nsource = rtsp://me:hunter2@host", "line 3"),
    ],
)
def test_a_mistake_is_named_by_its_key_in_one_line_without_secrets(tmp_path, text, named):
    with pytest.raises(EdgefaceError) as raised:
        load(tmp_path, text)
    assert named in str(raised.value)
    assert "\n" not in str(raised.value) and "hunter2" not in str(raised.value)


def test_files_from_windows_editors(tmp_path):
    text = '[cameras."entrée"]\r\nsource = "0"\r\n'
    assert load(tmp_path, text, "utf-8-sig").cameras["entrée"].source == "0"
    with pytest.raises(EdgefaceError, match="save it as UTF-8"):
        load(tmp_path, text, "utf-16")
    (tmp_path / "secret").write_bytes(" pass word\r\n".encode("utf-8-sig"))
    assert read_secret(tmp_path / "secret") == " pass word"


def test_paths_start_from_the_files_folder(tmp_path):
    sources = "a.source = 'clip.mp4'\nb.source = '/dev/video1'\nc.source = 'picam:0'\nd.source = 'RTSP://h/x'"
    settings = load(tmp_path, f"bundle = 'g.efb'\n[cameras]\n{sources}")
    assert (settings.bundle, settings.remote.keys) == (tmp_path / "g.efb", tmp_path / "keys")
    found = [camera.source for camera in settings.cameras.values()]
    assert found == [str(tmp_path / "clip.mp4"), "/dev/video1", "picam:0", "RTSP://h/x"]


def test_the_defaults_stay_on_this_machine(tmp_path):
    settings = load(tmp_path, "[console]\n[metrics]")
    assert settings.endpoints.frames.startswith("ipc://") and settings.endpoints.events.startswith("ipc://")
    assert settings.console.host == settings.metrics.host == "127.0.0.1"
    assert settings.mqtt is None


@pytest.mark.parametrize("path", sorted(ROOT.glob("deploy/*.toml")), ids=lambda path: path.name)
def test_the_shipped_examples_load(path):
    assert bool(load_config(path).cameras) == (path.stem != "first")


@pytest.mark.parametrize("page", ["settings", "deployment"])
def test_the_manuals_examples_load(tmp_path, page):
    examples = re.findall(r"```toml\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    assert examples and all(load(tmp_path, example).cameras for example in examples)


def test_the_manual_lists_every_key():
    tables = [kind for kind in vars(config).values() if isinstance(kind, type(config.Config))]
    keys = {
        key
        for kind in [*tables, RecognitionSettings]
        if kind is not msgspec.Struct
        for key in kind.__struct_fields__
    }
    page = (ROOT / "docs/settings.md").read_text()
    assert {key for key in keys if not re.search(rf"`\[?{key}[`\].]", page)} == set()
