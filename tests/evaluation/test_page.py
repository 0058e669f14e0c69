from pathlib import Path

import numpy as np
import pytest

from edgeface.evaluation import effects, page
from edgeface.evaluation.metrics import share
from edgeface.evaluation.report import Plot, Section, Table, at_least, at_most
from edgeface.picture import Picture
from edgeface.vision.alignment import EMBEDDING_POINTS
from edgeface.vision.detection import Detection

DOCS = Path(__file__).parents[2] / "docs"


def section(title, hits):
    figure = share(np.arange(10) < hits)
    parts = [
        "Some words.",
        Table(["x", "y"], [["one", figure]]),
        Plot(title, title, "x", "y", {"a": [(1, figure), (2, 0.5)]}),
    ]
    return lambda study: Section(title, [at_least(title, 0.9, figure)], parts)


def test_one_section_is_redone_and_the_others_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "SECTIONS", {"first": section("First", 9), "second": section("Second", 9)})
    page.regenerate(tmp_path / "page.md", tmp_path, None, [])
    monkeypatch.setattr(page, "SECTIONS", {"first": section("First", 0), "second": section("Second", 8)})
    assert [target.met for target in page.regenerate(tmp_path / "page.md", tmp_path, None, ["second"])] == [
        False
    ]
    text = (tmp_path / "page.md").read_text("utf-8")
    assert "| First | 90 or more | 90.0 (55.5-99.7) | yes |" in text
    assert "| Second | 90 or more | 80.0 (44.4-97.5) | **no** |" in text
    assert "(figures/First.png)" in text
    assert (tmp_path / "figures/First.png").is_file()


def test_a_ceiling_is_met_up_to_its_rate():
    assert [at_most("", 0.001, share(np.arange(1000) < wrong)).met for wrong in (1, 2)] == [True, False]


def test_the_committed_page_is_what_its_figures_say():
    assert page.render(page.read_sections(DOCS / "figures")) == (DOCS / "accuracy.md").read_text("utf-8")


@pytest.mark.parametrize(("effect", "covered"), [(effects.cover_eyes, [0, 1]), (effects.cover_mouth, [3, 4])])
def test_an_occlusion_covers_its_own_landmarks(effect, covered):
    face = Detection(np.float32([20, 15, 72, 95]), EMBEDDING_POINTS, 1.0)
    picture = effect(Picture(np.full((112, 112), 255, np.uint8)), face, np.random.default_rng(0))
    x, y = EMBEDDING_POINTS.astype(int).T
    assert np.flatnonzero(picture.y[y, x] < 255).tolist() == covered
