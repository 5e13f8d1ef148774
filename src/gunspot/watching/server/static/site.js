// Which view shows, signing in, trying a photo, and keeping all of it fresh.

import { $, call, element, say } from "../shared/shared.js";
import { refreshAlarms } from "./alarms.js";
import { refreshCameras } from "./cameras.js";
import { fractions, guarded, picture } from "./parts.js";
import { refreshTeach } from "./teach.js";

const VIEWS = { alarms: null, cameras: refreshCameras, photo: null, teach: refreshTeach };
const REFRESH_MS = 2000;
const view = () => (Object.hasOwn(VIEWS, location.hash.slice(1)) ? location.hash.slice(1) : "alarms");

async function refresh() {
  let problems = [];
  try {
    const health = await call("GET", "health").catch((error) => (error.status === 503 ? error.answer : Promise.reject(error)));
    problems = health.problems;
    await Promise.all([refreshAlarms(), VIEWS[view()]?.()]);
    $("login").hidden = true;
  } catch (error) {
    if (error.status === 401) $("login").hidden = false;
    else problems = [error.status ? error.message : "gunspot does not answer. Nothing here is current."];
  }
  $("problems").replaceChildren(...problems.map((text) => element("li", {}, text)));
  showView();
}

function showView() {
  for (const name of Object.keys(VIEWS)) $(`view-${name}`).hidden = name !== view() || !$("login").hidden;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${view()}` ? "page" : null;
}

const tryPhoto = guarded(async (file) => {
  if (!file) return;
  location.hash = "photo";
  $("answer").replaceChildren("Searching…");
  const { boxes, width, height } = await call("POST", "detect", file).finally(() => $("answer").replaceChildren());
  const outlines = boxes.map(({ x1, y1, x2, y2 }) => fractions([x1, y1, x2, y2], width, height));
  const verdict = boxes.length ? `Possible handgun, score ${boxes[0].score.toFixed(2)}` : "No handgun found";
  $("answer").append(element("h2", {}, verdict), picture(URL.createObjectURL(file), file.name, outlines));
});

$("file").onchange = () => tryPhoto($("file").files[0]);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => (event.preventDefault(), tryPhoto(event.dataTransfer.files[0]));
$("login").onsubmit = (event) => {
  event.preventDefault();
  guarded(() => call("POST", "login", { token: $("token").value }).then(refresh))();
};
$("message").onclick = () => say("");
window.onhashchange = () => (showView(), refresh());

for (;;) {
  await refresh();
  await new Promise((resume) => setTimeout(resume, REFRESH_MS));
}
