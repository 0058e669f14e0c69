"""The HTML report."""

from html.parser import HTMLParser

import pytest
from PIL import Image

from edgeface import EdgefaceError

NAME = "<img src=x onerror=alert(1)> & 李"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_it_shows_every_face_and_why_and_keeps_names_as_text(album, composites, tmp_path):
    album.add(f"{NAME}/<script>.jpg", composites[0])
    album.group(f"{NAME}/group.jpg", composites[1], composites[0])
    album.place(f"{NAME}/junk.jpg").write_bytes(b"junk")
    album.add("twin/1.jpg", composites[0])
    album.build(report=(report := tmp_path / "report.html"))
    page = Page(report)
    for text in (
        NAME,
        "<script>.jpg",
        "took the one that agrees",
        "not a photo",
        "Could be confused",
        "Add a photo",
    ):
        assert text in page.text
    assert page.tags.count("img") == 6 and "script" not in page.tags
    assert all(link.startswith(("#", "data:image/jpeg")) for link in page.links)
    assert report.stat().st_mode & 0o077 == 0


def test_it_explains_a_build_that_failed(album, tmp_path):
    Image.new("RGB", (300, 1), "blue").save(album.place("one/sky.jpg"))
    with pytest.raises(EdgefaceError):
        album.build(report=tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert "not enrolled" in page.text and "no face found" in page.text and "img" in page.tags
