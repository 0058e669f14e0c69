"""The console as a process, from an HTTP client and from headless Chromium."""

import http.client
import itertools
import socket
from contextlib import closing

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from processes import DEADLINE_S, Showing, edgeface, free_port, refusal

from edgeface.bridges.console.access import link, load_token
from edgeface.config import CameraSettings
from edgeface.picture import Picture
from edgeface.records import Candidate, TrackView
from edgeface.sources import open_source
from edgeface.transport.frames import to_jpeg
from edgeface.transport.messages import AskPreview, Preview

TOKEN = "a+token&of#odd%characters"
MARKUP = "<img src=x onerror=alert(1)><b>李明"
expect.set_options(timeout=1000 * DEADLINE_S)


class Console:
    def __init__(self, site):
        self.site, self.port = site, free_port()
        (site.folder / "token").write_text(TOKEN)
        site.configure(f'[console]\nport = {self.port}\ntoken_file = "token"')
        self.process = site.start("console")
        self.process.says("serving")
        self.address = f"http://127.0.0.1:{self.port}/"

    def link(self):
        return edgeface("console", "--config", self.site.path, "--link").stdout.strip()

    def request(self, path, token=TOKEN, method="GET", **headers):
        if token:
            headers["Authorization"] = f"Bearer {token}"
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE_S)) as connection:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            response.body = response.read()
        return response


def preview(camera, name):
    """One known face and one undecided, at the picture's corner."""
    shared = {"camera": camera, "zones": (name,), "situation": name}
    known = TrackView(
        track=1, box=(100, 120, 130, 170), status="known", person=name, confidence=0.9991, reason=None,
        candidates=(Candidate(name, 12.0), Candidate("constructor", -4.0)), nodes=((140, 180), (190, 180)),
        race={name: (0.2, 0.5, 0.7)}, **shared,
    )  # fmt: skip
    undecided = TrackView(
        track=2, box=(610, -5, 30, 40), status="undecided", person=None, confidence=None, reason="too small",
        candidates=(), **shared,
    )  # fmt: skip
    triangle = [(0.0, 0.0), (0.5, 0.0), (0.5, 1.0)]
    jpeg = bytes(to_jpeg(Picture(np.full((480, 640), 150, np.uint8)), 320))
    return Preview(
        camera=camera, frame=0, time="", width=640, height=480, jpeg=jpeg, tracks=(known, undecided),
        zones={name: triangle}, masks=[triangle],
    )  # fmt: skip


@pytest.fixture(scope="module")
def browser(program):
    chromium = program("chromium")
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=chromium)) as one,
    ):
        yield one


@pytest.fixture
def page(browser):
    with closing(browser.new_page()) as page:
        page.set_default_timeout(1000 * DEADLINE_S)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield page
    assert not errors


def test_nothing_is_told_without_the_token_and_the_right_host(new_site, scripted_worker):
    console = Console(new_site())
    worker = scripted_worker(console.site)
    worker.previews["door"] = preview("door", "composite-a")
    for path in ("/api/status", "/api/events", "/api/preview?camera=door"):
        assert {console.request(path, token).status for token in (None, TOKEN[:-1], "é")} == {401}
        assert console.request(path, method="POST").status == 405
        for host in ("elsewhere.test", "localhost.elsewhere.test", "elsewhere.test:127.0.0.1", ""):
            assert console.request(path, Host=host).status == 400
    assert console.request("/", Host="elsewhere.test").status == 400
    assert console.request("/../server.py").status == console.request("/api/preview").status == 404
    assert console.request("/", None).status == 200
    assert not worker.asked

    answer = console.request("/api/preview?camera=door", Host="localhost:9000")
    assert b"composite-a" in answer.body and answer.headers["Cache-Control"] == "no-store"
    assert console.process.stop() == 0
    assert "token&" not in console.process.log and not console.process.lines


def test_a_token_is_made_once_and_kept_private(tmp_path, monkeypatch, new_site):
    monkeypatch.setattr("edgeface.bridges.console.access.state_folder", lambda: tmp_path)
    site = new_site()
    site.configure("[console]")
    token = load_token(site.config.console)
    assert len(token) >= 32 and token == load_token(site.config.console)
    assert link(site.config.console, token) == f"http://127.0.0.1:8750/#token={token}"
    assert (tmp_path / "console-token").stat().st_mode & 0o777 == 0o600


def test_a_mistake_is_one_line(tmp_path):
    (path := tmp_path / "token").write_text("short")
    assert "not a usable token" in refusal("console", "--token-file", path)
    path.write_text(TOKEN)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        options = ("console", "--token-file", path, "--port", taken.getsockname()[1])
        assert "already in use" in refusal(*options)
        assert "every address" in refusal(*options, "--host", "0.0.0.0")


def test_the_page_explains_faces_and_shows_names_as_text(new_site, scripted_worker, page):
    console, name = Console(new_site()), MARKUP + "w" * 150
    worker = scripted_worker(console.site, (name,), (MARKUP, "garden & #2"))
    worker.previews[MARKUP] = preview(MARKUP, name)
    worker.emit("identified", name, camera=MARKUP, zones=(name,))
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(console.link())

    expect(page.locator(".face h3")).to_have_text([name, "undecided"])
    expect(page.locator(".verdict").last).to_contain_text("too small")
    expect(page.locator("#events li")).to_contain_text([name])
    assert page.locator("#overlay circle").count() == page.locator("#overlay polygon").count() == 2
    assert len(page.locator(".race .rank0 polyline").get_attribute("points").split()) == 4
    assert page.locator("img").count() == 0
    assert page.url == console.address and all(url.startswith(console.address) for url in requested)
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("() => document.documentElement.scrollWidth") == width
        stage, label = (
            page.locator("#stage").bounding_box(),
            page.locator(".label.undecided span").bounding_box(),
        )
        assert label["y"] >= stage["y"] and label["x"] + label["width"] <= stage["x"] + stage["width"] + 1

    page.get_by_role("button", name="garden").click()
    expect(page.locator("#blank")).to_have_text("camera garden & #2 has no picture")
    assert page.locator(".label").count() == 0


def test_the_page_asks_for_a_token_rests_while_hidden_and_follows_a_restart(new_site, scripted_worker, page):
    console = Console(new_site())
    worker = scripted_worker(console.site)
    worker.previews["door"] = preview("door", "composite-a")
    page.clock.install()
    page.goto(console.address)
    for token, shown in (("wrong 李", "#refused"), (TOKEN, ".label.known")):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Open").click()
        expect(page.locator(shown)).to_be_visible()
    assert AskPreview("door") in worker.asked

    page.evaluate("""() => {
        Object.defineProperty(document, "hidden", {value: true, configurable: true});
        const real = fetch;
        window.fetches = 0;
        window.fetch = (...words) => (window.fetches++, real(...words));
    }""")
    page.clock.run_for(3000)
    assert page.evaluate("() => fetches") == 0
    page.evaluate("() => delete document.hidden")

    worker.stop()
    expect(page.locator("#worker")).to_contain_text("no worker answers")
    expect(page.locator(".label")).to_have_count(0)
    scripted_worker(console.site).previews["door"] = preview("door", "composite-b")
    expect(page.locator(".label.known")).to_have_text("composite-b")


def test_a_real_worker_shows_its_picture_nodes_and_race(new_site, demo_bundle, demo_clip, page):
    console = Console(new_site(demo_bundle))
    console.site.worker()
    with closing(iter(open_source(demo_clip, CameraSettings()))) as frames:
        facing = next(itertools.islice(frames, 28, None)).picture
    with Showing(console.site.sender("door"), facing):
        page.goto(console.link())
        expect(page.locator(".label.known")).to_have_text("composite-a")
        expect(page.locator(".race polyline")).to_have_count(3)
        expect(page.locator("#events li").first).to_contain_text("identified")
        assert page.locator("#overlay circle").count() > 20
        wall = page.evaluate("() => picture.getContext('2d').getImageData(500, 240, 1, 1).data[0]")
        assert 170 < wall < 230
