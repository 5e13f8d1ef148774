// Label the frames of walk-throughs.

import { $, call, element } from "../shared/shared.js";
import { edit } from "./editor.js";
import { button, keepInStep, quiet, row } from "./parts.js";

let showing;

export async function refreshTeach() {
  const [walks, set] = await Promise.all([call("GET", "walks"), call("GET", "dataset")]);
  $("dataset").textContent = `${set.folder} holds ${set.with_gun} frame(s) with a gun and ${set.without_gun} without.`;
  keepInStep($("walks"), walks, card);
}

function card(walk) {
  const done = walk.frames.filter((frame) => frame.boxes).length;
  const first = Math.max(walk.frames.findIndex((frame) => !frame.boxes), 0);
  const remove = () => confirm("Delete its unlabelled frames?") && call("DELETE", `walks/${walk.id}`).then(refreshTeach);
  return element("article", { className: "card padded" },
    row(element("h2", {}, walk.id)),
    quiet(`${done} of ${walk.frames.length} frames labelled`),
    element("div", { className: "actions minor" },
      walk.frames.length ? button("Label", () => open(walk, first)) : "", button("Delete", remove)));
}

function open(walk, place) {
  const frame = (showing = walk.frames[place]);
  if (!frame) return $("editor").close();
  const url = `walks/${walk.id}/${frame.number}`;
  const save = async (boxes) => {
    await call("PUT", url, { boxes }).catch((error) => ($("editor").close(), Promise.reject(error)));
    frame.boxes = boxes;
    if ($("editor").open && showing === frame) open(walk, place + 1); // Or the person has moved on meanwhile.
  };
  const state = !frame.boxes ? "not labelled" : frame.boxes.length ? "gun" : "no gun";
  edit(`Frame ${place + 1} of ${walk.frames.length}: ${state}`, `${url}.jpg`, frame.boxes ?? [], [
    ["Back", () => open(walk, Math.max(place - 1, 0))],
    ["Skip", () => open(walk, place + 1)],
    ...(frame.boxes ? [["Unlabel", () => save(null)]] : []),
    ["No gun", () => save([]), "keep"],
    ["Save gun", save, "drop", true],
  ]);
}
