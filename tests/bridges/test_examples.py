"""The examples in docs/home-assistant.md, and the demo's clip all the way to the broker."""

import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import yaml
from processes import until

PAGE = (Path(__file__).parents[2] / "docs" / "home-assistant.md").read_text("utf-8")


def example(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def render(template, payload):
    """Home Assistant's templates, as far as the page uses them."""
    return re.sub(r"{{ (?:value_json|trigger\.payload_json)\.(\w+) }}", lambda at: payload[at[1]], template)


def test_the_settings_and_automation_greet_each_enrolled_visitor_once(
    new_site, mosquitto, demo_bundle, demo_clip
):
    site, listener = new_site(demo_bundle), mosquitto.start().listen()
    site.configure(example("toml"))
    (site.folder / "mqtt-password").write_text("unchecked")
    site.worker()
    site.start("mqtt", "--host", "127.0.0.1", "--port", mosquitto.port).says("online")
    site.start("camera", demo_clip, "--name", "door")
    automation = yaml.safe_load(example("yaml"))
    (trigger,), (action,) = automation["triggers"], automation["actions"]
    until(lambda: any(event["online"] is False for event in listener.json(trigger["topic"])))
    said = [
        render(action["data"]["message"], event)
        for event in listener.json(trigger["topic"])
        if render(trigger["value_template"], event) == trigger["payload"]
    ]
    assert sorted(said) == [f"composite-{letter} is at the door" for letter in "abc"]
    assert "ON" in listener.on("edgeface/hall/person/composite-b")


def test_the_webhook_posts_identities_and_outlives_a_failure(new_site, scripted_worker):
    posted = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response_only(500 if len(posted) == 1 else 204)
            self.end_headers()

    site = new_site()
    server = site.enter_context(HTTPServer(("127.0.0.1", 0), Hook))
    threading.Thread(target=server.serve_forever).start()
    site.callback(server.shutdown)
    worker, url = scripted_worker(site), f"http://127.0.0.1:{server.server_port}/"
    process = site.spawn(sys.executable, "-c", example("python"), url, site.events, env={"no_proxy": "*"})
    until(lambda: worker.emit("unknown") or posted)
    process.says("not delivered")
    worker.emit("left")
    worker.emit("identified", "Zoë")
    until(lambda: posted and posted[-1]["person"] == "Zoë")
    assert {event["type"] for event in posted} == {"unknown", "identified"}
