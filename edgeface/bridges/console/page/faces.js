// One card a face: its verdict, the reason, and the race of its candidates.
import { byId, html, show, svg } from "./dom.js";

// Cards outlast their faces, so that one person can test a camera and then walk back to the screen.
const KEPT = 2;
const PLOT = { width: 340, height: 112, top: 6, bottom: 94, left: 2, right: 334 };
let seen = [];

export function showFaces(tracks) {
  const key = (track) => JSON.stringify([track.camera, track.track]);
  const live = new Set(tracks.map(key));
  const gone = seen.filter((track) => !live.has(key(track))).slice(0, KEPT);
  seen = [...tracks, ...gone];
  const cards = seen.map((track) => card(track, live.has(key(track))));
  show(byId("faces"), cards.length ? cards : [html("p", "card quiet", "No face is in view.")]);
}

export function forgetFaces() {
  seen = [];
  showFaces([]);
}

function card(track, live) {
  const verdict = {
    known: () => `Named with confidence ${track.confidence.toFixed(3)}`,
    unknown: () => "Good views match nobody who is enrolled",
    undecided: () => `No verdict: ${track.reason ?? "gathering evidence"}`,
  }[track.status]();
  const facts = [
    `track ${track.track}`,
    `${Math.round(Math.sqrt(track.box[2] * track.box[3]))} px`,
    ...(track.situation ? [`situation ${track.situation}`] : []),
    ...track.zones.map((zone) => `in ${zone}`),
  ];
  return html(
    "article",
    live ? "card face" : "card face gone",
    html("h3", track.status, html("bdi", "", track.person ?? track.status), !live && html("small", "", "gone")),
    html("p", "verdict", verdict),
    html("p", "facts", ...facts.map((fact) => html("span", "", fact))),
    race(track),
    track.candidates.length > 0 && candidates(track),
  );
}

function race(track) {
  const runs = track.candidates.map(({ person }) => (Object.hasOwn(track.race, person) ? track.race[person] : []));
  const values = runs.flat();
  if (!values.length) return null;
  const spikes = Math.max(...runs.map((run) => run.length));
  const top = Math.max(...values) || 1;
  const x = (spike) => PLOT.left + ((PLOT.right - PLOT.left) * spike) / spikes;
  const y = (value) => PLOT.bottom - ((PLOT.bottom - PLOT.top) * value) / top;
  const lines = runs.map((run, rank) => {
    const points = [0, ...run].map((value, spike) => [x(spike), y(value)]);
    const [cx, cy] = points.at(-1);
    return svg("g", { class: `rank${rank}` }, svg("polyline", { points: points.join(" ") }), svg("circle", { cx, cy, r: 3 }));
  });
  const text = (words, at, anchor) => svg("text", { x: at, y: PLOT.height - 3, "text-anchor": anchor }, words);
  return svg(
    "svg",
    { class: "race", viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": "The race of the candidates" },
    svg("line", { x1: PLOT.left, x2: PLOT.right, y1: PLOT.bottom, y2: PLOT.bottom }),
    text("0", PLOT.left, "start"),
    text("activity as the spikes arrive", PLOT.width / 2, "middle"),
    text(String(spikes), PLOT.width, "end"),
    ...lines.reverse(),
  );
}

function candidates(track) {
  const rows = track.candidates.map(({ person, score }, rank) =>
    html("tr", "", html("td", "", html("i", `rank${rank}`), html("bdi", "", person)), html("td", "", signed(score))),
  );
  return html("table", "", html("tr", "", html("th", "", "candidate"), html("th", "", "evidence, all channels")), ...rows);
}

const signed = (score) => `${score < 0 ? "−" : "+"}${Math.abs(score).toFixed(1)}`;
