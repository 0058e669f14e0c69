"""Fixtures that tests in every folder share."""

import os
import shutil
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("EDGEFACE_SHARED", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keep the developer's own nets, caches and journal out of the tests."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("CACHE", "CONFIG", "DATA", "STATE"):
            patch.setenv(f"XDG_{name}_HOME", str(home / name.lower()))
        patch.delenv("EDGEFACE_MODELS", raising=False)
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of evaluation faces and clips."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the evaluation data (EDGEFACE_SHARED)")
    return SHARED / "data"


@pytest.fixture(scope="session")
def opencv_models():
    """A folder for EDGEFACE_MODELS, with YuNet and SFace."""
    if not (SHARED / "models").is_dir():
        pytest.skip("needs YuNet and SFace (EDGEFACE_SHARED)")
    return SHARED / "models"


@pytest.fixture(scope="session")
def program():
    """Find a system program, or skip the test."""
    return lambda name: shutil.which(name) or pytest.skip(f"needs the program {name}")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("EDGEFACE_NO_SKIPS"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
