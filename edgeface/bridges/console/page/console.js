// Asks the server for news, but only while the page is visible: an unwatched worker does no extra work.
import { byId } from "./dom.js";
import { forgetFaces, showFaces } from "./faces.js";
import { showCameras, showEvents, showNoEvents } from "./lists.js";
import { showNoPicture, showPicture } from "./stage.js";

const PICTURE_MS = 125;
const STATUS_MS = 1000;
const PATIENCE_MS = 6000;
let token = null;
let status = null;
let chosen = null;
let eventsShown = null;

function useToken(value, refused = false) {
  token = value;
  if (value) sessionStorage.setItem("token", value);
  else sessionStorage.removeItem("token");
  byId("login").hidden = Boolean(value);
  byId("refused").hidden = !refused;
  document.querySelector("main").hidden = !value;
}

function takeTokenFromLink() {
  useToken(new URLSearchParams(location.hash.slice(1)).get("token") ?? sessionStorage.getItem("token"));
  history.replaceState(null, "", location.pathname);
}

async function ask(path) {
  const sent = token;
  const headers = { Authorization: `Bearer ${String(sent).replace(/[^!-~]/g, "?")}` };
  const response = await fetch(`api/${path}`, { headers, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
    throw new Error("the console's server does not answer");
  });
  if (response.status === 401 && sent === token) useToken(null, true);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function say(text, kind) {
  Object.assign(byId("worker"), { textContent: token ? text : "", className: kind });
}

async function refreshStatus() {
  const before = status;
  try {
    status = await ask("status");
  } catch (error) {
    status = null;
    say(error.message, "unknown");
    showCameras([]);
    showNoPicture(error.message);
    return;
  }
  const { cameras, people } = status;
  // A new run counts tracks afresh, and a new bundle may have forgotten somebody.
  const run = `${status.start} ${status.checksum}`;
  if (before?.start !== status.start || before.checksum !== status.checksum) forgetFaces();
  if (!cameras.some((camera) => camera.name === chosen)) {
    chosen = (cameras.find((camera) => camera.online) ?? cameras[0])?.name ?? null;
  }
  say(`${people.length} enrolled · bundle ${status.checksum.slice(0, 12)} · ${status.provider.replace("ExecutionProvider", "")}`, "quiet");
  showCameras(cameras, chosen);
  if (chosen === null) showNoPicture("No camera has called this worker yet");
  if (eventsShown !== `${run} ${status.seq}`) {
    try {
      showEvents(await ask("events"));
      eventsShown = `${run} ${status.seq}`;
    } catch (error) {
      showNoEvents(error.message);
    }
  }
}

async function refreshPicture() {
  if (!status || chosen === null) return;
  try {
    const preview = await ask(`preview?${new URLSearchParams({ camera: chosen })}`);
    if (preview.camera !== chosen) return;
    await showPicture(preview);
    showFaces(preview.tracks);
  } catch (error) {
    showNoPicture(error.message);
    showFaces([]);
  }
}

async function repeat(refresh, pauseMs) {
  const watched = token && !document.hidden;
  try {
    if (watched) await refresh();
  } finally {
    setTimeout(repeat, watched ? pauseMs : PICTURE_MS, refresh, pauseMs);
  }
}

byId("cameras").addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (!button || button.value === chosen) return;
  chosen = button.value;
  showCameras(status.cameras, chosen);
  forgetFaces();
});
byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  useToken(byId("token").value.trim());
  byId("token").value = "";
});
addEventListener("hashchange", takeTokenFromLink);
takeTokenFromLink();
repeat(refreshStatus, STATUS_MS);
repeat(refreshPicture, PICTURE_MS);
