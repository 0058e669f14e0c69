// Camera health and recent events.
import { byId, html, show } from "./dom.js";

const EVENT_COLOURS = { identified: "known", unknown: "unknown", entered: "zone" };

// The buttons last from one refresh to the next, so that focus and a slow tap are not lost.
export function showCameras(cameras, chosen) {
  const list = byId("cameras");
  while (list.children.length > cameras.length) list.lastElementChild.remove();
  cameras.forEach((camera, index) => {
    const button = list.children[index] ?? list.appendChild(html("button", "card camera"));
    button.value = camera.name;
    button.setAttribute("aria-pressed", camera.name === chosen);
    const health = camera.online
      ? `${camera.width}×${camera.height} · ${camera.fps.toFixed(1)} fps · lag ${Math.round(1000 * camera.lag_s)} ms`
      : `offline: ${camera.reason}`;
    show(button, [
      html("strong", "", html("i", camera.online ? "known" : "unknown"), html("bdi", "", camera.name)),
      html("span", "", health),
      html("span", "", `${camera.frames} frames, ${camera.dropped} dropped`),
    ]);
  });
}

export function showEvents(events) {
  if (events.length) show(byId("events"), events.map(row).reverse());
  else showNoEvents("No events yet.");
}

export function showNoEvents(why) {
  show(byId("events"), [html("li", "quiet", why)]);
}

function row(event) {
  const time = new Date(event.time);
  const today = time.toDateString() === new Date().toDateString();
  const day = today ? {} : { month: "short", day: "numeric" };
  const subject = event.type === "camera" ? (event.online ? "online" : "offline") : (event.person ?? event.outcome);
  const details = [
    event.camera,
    event.track !== null && `track ${event.track}`,
    ...event.zones.map((zone) => `in ${zone}`),
    event.duration_s !== null && `${event.duration_s.toFixed(1)} s`,
    event.reason,
  ];
  return html(
    "li",
    "",
    html("time", "", time.toLocaleString([], { ...day, hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" })),
    html("b", EVENT_COLOURS[event.type] ?? "quiet", event.type),
    html("span", "", subject && html("bdi", "subject", subject), html("span", "quiet", details.filter(Boolean).join(" · "))),
  );
}
