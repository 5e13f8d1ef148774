// Each camera's state and picture, and the muted objects.

import { $, call, element, say } from "../shared/shared.js";
import { badge, button, keepInStep, picture, quiet, row } from "./parts.js";

const TONES = { online: "keep", offline: "drop", failed: "drop" };
const WALK_SECONDS = 60;

export async function refreshCameras() {
  const [cameras, mutes] = await Promise.all([call("GET", "cameras"), call("GET", "mutes")]);
  const cards = cameras.map(({ name, state, error }) => (
    { name, state, error, muted: mutes.filter((mute) => mute.camera === name).map((mute) => mute.box) }));
  keepInStep($("camera-cards"), cards, card);
  $("no-cameras").hidden = cameras.length > 0;
  cameras.forEach(({ name, threshold, lag, frames, dropped, alarms }, place) => {
    const drawn = $("camera-cards").children[place];
    const image = drawn.querySelector("img");
    if (image?.complete) image.src = latest(name);
    drawn.querySelector(".counts").textContent =
      `${alarms} alarm(s) · threshold ${threshold.toFixed(2)} · ${lag.toFixed(1)} s behind · ${dropped} of ${frames} frames dropped`;
  });
  keepInStep($("mutes"), mutes, ({ id, camera }) => row(
    `Muted object ${id} at ${camera}`,
    button("Unmute", () => call("DELETE", `mutes/${id}`).then(refreshCameras))));
}

const latest = (name) => `cameras/${name}/latest.jpg?at=${Date.now()}`;

function card({ name, state, error, muted }) {
  const showing = state === "online" || state === "disarmed";
  const test = () => call("POST", `cameras/${name}/test`).then(() => say("A test alarm is on its way."));
  const walk = () => call("POST", `cameras/${name}/walks`, { seconds: WALK_SECONDS })
    .then(() => say(`Recording for ${WALK_SECONDS} seconds. Then label the frames under Teach.`));
  return element("article", { className: "card" },
    showing ? picture(latest(name), `What ${name} sees`, muted) : "",
    element("div", { className: "padded" },
      row(element("h2", {}, name), badge(state, TONES[state] ?? "")),
      error ? quiet(error) : "",
      element("p", { className: "quiet counts" }),
      element("div", { className: "actions minor" },
        button("Test alarm", test), showing ? button("Record a walk-through", walk) : "")));
}
