// The live picture, with zones, masks, boxes and graph nodes over it.
import { byId, html, show, svg } from "./dom.js";

export async function showPicture(preview) {
  const bytes = Uint8Array.from(atob(preview.jpeg), (character) => character.charCodeAt(0));
  const bitmap = await createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));
  const canvas = Object.assign(byId("picture"), { width: bitmap.width, height: bitmap.height });
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();

  const { width, height } = preview;
  const outline = (polygon, kind) =>
    svg("polygon", { class: kind, points: polygon.map(([x, y]) => [x * width, y * height]).join(" ") });
  const shapes = preview.masks.map((mask) => outline(mask, "mask"));
  const labels = [];
  for (const [name, polygon] of Object.entries(preview.zones)) {
    const [x, y] = polygon.reduce((best, point) => (point[0] + point[1] < best[0] + best[1] ? point : best));
    shapes.push(outline(polygon, "zone"));
    labels.push(label(name, "zone", x, y));
  }
  for (const track of preview.tracks) {
    const [x, y, w, h] = track.box;
    const nodes = track.nodes.map(([cx, cy]) => svg("circle", { cx, cy, r: Math.max(w / 70, width / 600) }));
    shapes.push(svg("g", { class: track.status }, svg("rect", { x, y, width: w, height: h }), ...nodes));
    labels.push(label(track.person ?? track.reason ?? track.status, track.status, x / width, y / height));
  }
  byId("overlay").setAttribute("viewBox", `0 0 ${width} ${height}`);
  byId("stage").style.setProperty("--aspect", width / height);
  show(byId("overlay"), shapes);
  show(byId("labels"), labels);
  byId("blank").hidden = true;
}

// An old picture must not pass for a live one.
export function showNoPicture(why) {
  const canvas = byId("picture");
  canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
  show(byId("overlay"), []);
  show(byId("labels"), []);
  Object.assign(byId("blank"), { hidden: false, textContent: why });
}

function label(text, kind, x, y) {
  const tag = html("div", `label ${kind}`, html("span", "", text));
  tag.style.setProperty("--x", Math.max(x, 0));
  tag.style.setProperty("--y", y);
  return tag;
}
