"""Fixtures that tests in every folder share."""

import os
import shutil
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("EDGEFACE_SHARED", Path(__file__).parents[2] / "shared"))
DEMO = Path(__file__).parents[1] / "models" / "shipped" / "demo"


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


@pytest.fixture(scope="session")
def bundle_of(tmp_path_factory, request):
    """Build a bundle from a folder of photos, with either set of nets."""

    def build(photos, nets="embedded", **options):
        from edgeface.enrolment.build import build_bundle

        bundle = tmp_path_factory.mktemp("bundle") / "gallery.efb"
        with pytest.MonkeyPatch.context() as patch:
            if nets == "opencv":
                patch.setenv("EDGEFACE_MODELS", str(request.getfixturevalue("opencv_models")))
            build_bundle(photos, bundle, nets=nets, **options)
        return bundle

    return build


@pytest.fixture(scope="session")
def demo_clip():
    return DEMO / "clip.mp4"


@pytest.fixture(scope="session")
def demo_bundle(bundle_of):
    """The demo's composites, with the embedded nets. Copy it before changing it."""
    return bundle_of(DEMO / "photos")


@pytest.fixture(scope="session", params=["opencv", "embedded"])
def clips_bundle(request, data, bundle_of, tmp_path_factory):
    """`a` and `b`, each enrolled from the first frame of their first clip."""
    import av

    photos = tmp_path_factory.mktemp("photos")
    for person in "ab":
        (photos / person).mkdir()
        with av.open(str(min((data / "clips" / person).iterdir()))) as video:
            next(video.decode(video=0)).to_image().save(photos / person / "1.png")
    return bundle_of(photos, request.param)


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("EDGEFACE_NO_SKIPS"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
