// Keys, and the requests that they make. The server holds the choices; the page only a few cases.

import { $, call, say } from "./shared/shared.js";
import { drawCase, drawFinished, drawSet, drawTally } from "./view.js";

const CASES_BEHIND = 2;
const CASES_SHOWN = 16;
const state = { set: null, kind: "all", cases: [], current: null, focus: 0 };
const photos = () => state.current.photos;
const focused = () => photos()[state.focus];
const caseCount = () => state.set.queues[state.kind];

const request = (path, query = {}, body = undefined) =>
  call(body ? "POST" : "GET", `api/${path}?${new URLSearchParams(query)}`, body);

const firstOpen = (list) => Math.max(list.findIndex((photo) => !photo.action), 0);

async function show(position, chooseFocus = firstOpen) {
  position = Math.min(Math.max(position, 0), caseCount() - 1);
  const start = Math.max(position - CASES_BEHIND, 0);
  const { cases, tally } = await request("cases", { kind: state.kind, start, count: CASES_SHOWN });
  state.cases = cases;
  state.current = cases[position - start];
  state.focus = chooseFocus(photos());
  drawTally(tally);
  drawCase(state);
}

const redraw = () => show(state.current.position, () => state.focus);

async function showNextOpen(start, fallback) {
  const { position } = await request("open", { kind: state.kind, start });
  await show(position ?? fallback, position === null ? () => 0 : firstOpen);
  if (position === null) say("Every photo here is decided. Finish with Shift + Q.");
}

function showKind(kind) {
  state.kind = kind;
  return showNextOpen(0, 0);
}

function focusOn(index) {
  state.focus = index;
  drawCase(state);
}

function step(by) {
  if (photos()[state.focus + by]) return focusOn(state.focus + by);
  const position = state.current.position + by;
  if (position < 0 || position >= caseCount()) return;
  return show(position, (list) => (by > 0 ? 0 : list.length - 1));
}

const decision = (photo, action, folder) => ({ digest: photo.digest, action, folder });

async function decide(decisions) {
  await request("choices", {}, decisions);
  const decided = new Set(decisions.map(({ digest }) => digest));
  const isOpen = (photo) => !photo.action && !decided.has(photo.digest);
  const { position } = state.current;
  if (!photos().some(isOpen)) return showNextOpen(position + 1, position);
  const later = photos().findIndex((photo, index) => index > state.focus && isOpen(photo));
  await show(position, later < 0 ? firstOpen : () => later);
}

const decideOne = (action, folder) => decide([decision(focused(), action, folder)]);
const decideAll = (action) => decide(photos().map((photo) => decision(photo, action)));

function keepOnly() {
  const others = photos().filter((photo) => photo !== focused());
  // A copy that was just given another class keeps that class.
  const kept = focused().action === "relabel" ? [] : [decision(focused(), "keep")];
  return decide([...kept, ...others.map((photo) => decision(photo, "drop"))]);
}

function relabel() {
  const { folders } = state.set;
  const now = focused().newFolder ? folders.indexOf(focused().newFolder) : focused().folders[0];
  return decideOne("relabel", (now + 1) % folders.length);
}

async function clear() {
  await request("choices", {}, [decision(focused(), null)]);
  await redraw();
}

async function undo() {
  const { digest, kind, position } = await request("undo", { kind: state.kind }, {});
  if (!digest) return say("Nothing to undo. C clears a choice from an earlier review.");
  state.kind = kind;
  await show(position, (list) => list.findIndex((photo) => photo.digest === digest));
  say("Undone.");
}

function nextKind() {
  const kinds = Object.keys(state.set.queues);
  return showKind(kinds[(kinds.indexOf(state.kind) + 1) % kinds.length]);
}

function toggle(name, force) {
  document.body.classList.toggle(name, force);
  drawCase(state);
}

async function finish() {
  drawTally(await request("finish", {}, {}));
  state.current = null;
  drawFinished();
}

const MOVES = {
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  ArrowUp: () => show(state.current.position - 1),
  ArrowDown: () => show(state.current.position + 1),
  Home: () => show(0),
  End: () => show(caseCount() - 1),
  n: () => showNextOpen(state.current.position + 1, state.current.position),
};
const COMMANDS = {
  ...MOVES,
  k: () => decideOne("keep"),
  d: () => decideOne("drop"),
  K: () => decideAll("keep"),
  D: () => decideAll("drop"),
  o: keepOnly,
  r: relabel,
  c: clear,
  u: undo,
  f: nextKind,
  z: () => toggle("zoomed"),
  b: () => toggle("no-boxes"),
  Escape: () => toggle("zoomed", false),
  "?": () => $("help").showModal(),
  Q: finish,
};

function commandFor(key) {
  const folder = Number(key) - 1;
  return state.set?.folders[folder] ? () => decideOne("relabel", folder) : COMMANDS[key];
}

// Commands run one after another, so keys typed ahead of the server land on the right photos.
let lastCommand = Promise.resolve();
let waiting = 0;
let failures = 0;

function run(command) {
  const failuresBefore = failures;
  document.body.ariaBusy = String(++waiting > 0);
  lastCommand = lastCommand
    .then(() => {
      // Keys typed ahead of a failure were meant for the photos after it.
      if (failures > failuresBefore || (state.set && !state.current)) return;
      say("");
      return command();
    })
    .catch((error) => {
      failures += 1;
      say(error.message, true);
    })
    .finally(() => (document.body.ariaBusy = String(--waiting > 0)));
}

function keyOf(event) {
  if (event.ctrlKey || event.metaKey) return event.key === "z" && !event.altKey ? "u" : null;
  if (event.altKey) return null;
  if (event.key.length > 1) return event.key;
  // By Shift itself, so that Caps Lock never turns "drop" into "drop all".
  return event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
}

document.addEventListener("keydown", (event) => {
  const key = keyOf(event);
  const command = key && commandFor(key);
  if (!command || $("help").open || (event.target === $("kind") && key.length > 1)) return;
  event.preventDefault();
  // A held key may scroll, but it must not decide about photos that nobody has seen.
  if (!event.repeat || (key in MOVES && !waiting)) run(command);
});

document.addEventListener("click", ({ target }) => {
  const { key, index, position } = target.closest("[data-key], figure, #queue li")?.dataset ?? {};
  if (key) run(commandFor(key));
  if (index) run(() => focusOn(Number(index)));
  if (position) run(() => show(Number(position)));
});

$("kind").addEventListener("change", ({ target }) => {
  const kind = target.value;
  target.blur();
  run(() => showKind(kind));
});

run(async () => {
  state.set = await request("set");
  drawSet(state.set);
  await showKind("all");
});
