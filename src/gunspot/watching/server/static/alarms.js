// The list of alarms, and their review.

import { $, call, element, say } from "../shared/shared.js";
import { edit } from "./editor.js";
import { badge, button, fractions, guarded, keepInStep, picture, quiet, row } from "./parts.js";

const PAGE = 24;
const MOST = 500;
const CLOSE_UP = 3;
let wanted = PAGE;

export async function refreshAlarms() {
  const events = await call("GET", `events?limit=${wanted}&unreviewed=${$("unreviewed").checked}`);
  const cards = events.map(({ id, camera, start_time, end_time, verdict, snapshot, has_clip, entered_zones, test }) => (
    { id, camera, start_time, ongoing: end_time === null, verdict, snapshot, has_clip, entered_zones, test }));
  keepInStep($("events"), cards, card);
  $("no-alarms").hidden = events.length > 0;
  $("older").hidden = events.length < wanted || wanted === MOST;
  const open = events.filter((event) => !event.verdict).length;
  document.title = open ? `(${open}) gunspot` : "gunspot";
}

$("unreviewed").onchange = guarded(refreshAlarms);
$("older").onclick = guarded(() => ((wanted = Math.min(wanted + PAGE, MOST)), refreshAlarms()));

function card(event) {
  const { id, snapshot, verdict } = event;
  const src = snapshot && `events/${id}/frame.jpg?frame_time=${snapshot.frame_time}`;
  const boxes = snapshot?.boxes.map((box) => fractions(box, snapshot.width, snapshot.height));
  const shown = element("div", { className: "shown" });
  if (snapshot) shown.append(picture(src, `Alarm at ${event.camera}`, boxes));

  async function review(given, drawn = null) {
    const body = { verdict: given, frame_time: snapshot?.frame_time, boxes: drawn };
    $("editor").close();
    await call("PUT", `events/${id}/review`, body).finally(refreshAlarms);
  }
  const choice = (text, value, tone) => {
    const unclear = value === "true" && boxes?.length > 1; // Not every box need be a gun.
    const made = button(text, () => (verdict === value ? review(null) : unclear ? correct() : review(value)), tone);
    made.ariaPressed = verdict === value;
    return made;
  };
  const play = () => shown.replaceChildren(element("video", { src: `events/${id}/clip.mp4`, controls: true, autoplay: true, muted: true, playsInline: true }));
  const mute = async () => {
    await call("POST", `events/${id}/mute`);
    await review("false");
    say("That object is muted. Undo it under Cameras.");
  };
  const correct = () => edit(`Alarm at ${event.camera}`, src, boxes, [["Real gun, as marked", (drawn) => review("true", drawn), "drop", true]]);

  const state = event.test ? badge("Test", "relabel") : event.ongoing ? badge("Now", "drop") : "";
  const facts = [new Date(1000 * event.start_time).toLocaleString(), ...event.entered_zones];
  if (boxes?.length) facts.push(`score ${snapshot.score.toFixed(2)}`);
  return element("article", { className: `card ${verdict ? "reviewed" : ""}` }, shown,
    element("div", { className: "padded" },
      row(boxes?.length ? closeUp(src, snapshot) : "",
        element("div", { className: "about" }, element("h2", {}, event.camera), quiet(facts.join(" · "))), state),
      element("div", { className: "actions" }, choice("Real gun", "true", "drop"), choice("False alarm", "false", "keep")),
      element("div", { className: "actions minor" },
        ...(event.has_clip ? [button("Play clip", play)] : []),
        ...(boxes?.length ? [button("Zoom, fix box", correct), button("Mute object", mute)] : []))));
}

// A gun is often a few pixels on a phone, so its surroundings are shown enlarged.
function closeUp(src, { box: [x1, y1, x2, y2], width, height }) {
  const side = Math.max(CLOSE_UP * Math.max(x2 - x1, y2 - y1), 64);
  if (side > Math.min(width, height) / 1.5) return "";
  const start = (low, high, length) => Math.min(Math.max((low + high - side) / 2, 0), length - side);
  const image = element("img", { loading: "lazy", src, alt: "Close-up" });
  const percent = (pixels) => `${(100 * pixels) / side}%`;
  Object.assign(image.style, { width: percent(width), left: percent(-start(x1, x2, width)), top: percent(-start(y1, y2, height)) });
  return element("div", { className: "close-up" }, image);
}
