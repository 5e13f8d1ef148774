// Draws the state. Names and messages only ever reach the page as textContent.

import { $, element, say } from "./shared/shared.js";

const VERDICTS = { keep: "Kept", drop: "Dropped" };
const CLASS_KEYS = 9;
const number = (value) => value.toLocaleString("en");
const words = (kind) => kind.replace(/[_-]/g, " ");
const photoUrl = (photo, size) => `photos/${size}/${photo.digest}`;
const verdict = (photo) => VERDICTS[photo.action] ?? (photo.action ? `Now ${photo.newFolder}` : "");

const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);

export function drawSet({ root, folders, queues, notices }) {
  $("root").textContent = root;
  for (const [kind, cases] of Object.entries(queues)) {
    const label = kind === "all" ? "All cases" : words(kind);
    $("kind").append(new Option(`${label} (${number(cases)})`, kind));
  }
  folders.forEach((folder, index) => {
    const key = index < CLASS_KEYS ? [element("kbd", {}, `${index + 1}`), " "] : [];
    const button = element("button", { className: "relabel" }, ...key, folder);
    button.dataset.key = index + 1;
    $("classes").append(button);
  });
  $("notices").hidden = !notices.length;
  $("notices").firstChild.textContent = `About the whole set (${notices.length})`;
  $("notices").lastChild.append(...notices.map((notice) => element("li", {}, notice)));
}

export function drawTally({ photos, kept, relabelled, dropped }) {
  const left = photos - kept - relabelled - dropped;
  for (const [id, count] of Object.entries({ kept, relabelled, dropped, left })) {
    $(id).textContent = number(count);
  }
  [kept, relabelled, dropped].forEach((count, index) => {
    $("progress").children[index].style.width = `${(100 * count) / photos}%`;
  });
}

export function drawCase({ set, kind, cases, current, focus }) {
  const shown = current.photos.length;
  const part = shown < current.groupSize ? `${shown} of ${number(current.groupSize)}` : shown;
  const copies = current.groupSize > 1 ? ` · ${part} copies` : "";
  const place = `${number(current.position + 1)} of ${number(set.queues[kind])}`;
  $("title").textContent = `Case ${place}${copies}`;
  $("kind").value = kind;
  $("only").hidden = shown < 2;
  $("stage").style.setProperty("--columns", shown <= 3 ? shown : Math.min(Math.ceil(shown / 2), 4));
  $("stage").className = shown > 3 ? "crowded" : "";
  // What holds for all the copies is said once, which leaves the room to the photos.
  const holdsForAll = ({ message }) =>
    shown > 1 && current.photos.every(({ notes }) => notes.some((n) => n.message === message));
  $("shared").replaceChildren(...current.photos[0].notes.filter(holdsForAll).map(note));
  const zoomed = document.body.classList.contains("zoomed");
  $("stage").replaceChildren(
    ...current.photos.map((photo, index) => {
      const notes = photo.notes.filter((entry) => !holdsForAll(entry));
      return card({ ...photo, notes }, index, set, index === focus, zoomed);
    }),
  );
  $("queue").replaceChildren(...cases.map((entry) => row(entry, entry === current)));
  for (const ahead of cases.filter(({ position }) => position > current.position).slice(0, 2)) {
    for (const photo of ahead.photos) new Image().src = photoUrl(photo, "large");
  }
}

function card(photo, index, set, isFocused, zoomed) {
  const figure = fromTemplate("card");
  const part = (selector) => figure.querySelector(selector);
  const [width, height] = photo.size;
  const [name, ...otherNames] = photo.names;
  figure.className = photo.action ?? "";
  figure.dataset.index = index;
  figure.ariaCurrent = isFocused ? "true" : null;
  part("img").src = photoUrl(photo, zoomed && isFocused ? "full" : "large");
  part("img").alt = name;
  part("img").onerror = () => say(`${name} cannot be shown. It may have changed or moved.`, true);
  part(".picture").style.setProperty("--aspect", width / height);
  part(".picture").append(...photo.boxes.map(box));
  part(".verdict").textContent = verdict(photo);
  part(".folder").textContent = photo.folders.map((folder) => set.folders[folder]).join(" + ");
  part(".name").textContent = name.split("/").pop();
  part(".name").title = name;
  const facts = [`${width} × ${height}`, `${number(Math.ceil(photo.bytes / 1000))} kB`];
  facts.push(`doubt ${photo.doubt.toFixed(2)}`);
  if (photo.files > 1) facts.push(`${photo.files} identical files, also ${otherNames.join(", ")}`);
  part(".facts").textContent = facts.join(" · ");
  part(".notes").append(...photo.notes.map(note));
  return figure;
}

function note({ kind, message }) {
  return element("li", {}, element("b", {}, words(kind)), message);
}

function box([x1, y1, x2, y2]) {
  const outline = element("i", { className: "box" });
  outline.style.inset = [y1, 1 - x2, 1 - y2, x1].map((share) => `${100 * share}%`).join(" ");
  return outline;
}

function row({ position, photos }, isCurrent) {
  const item = fromTemplate("row");
  const [first] = photos;
  const kinds = new Set(photos.flatMap((photo) => photo.notes.map(({ kind }) => words(kind))));
  const isDone = photos.every((photo) => photo.action);
  const more = photos.length > 1 ? `${photos.length} × ` : "";
  item.dataset.position = position;
  item.ariaCurrent = isCurrent ? "true" : null;
  item.className = isDone ? first.action : "";
  item.querySelector("img").src = photoUrl(first, "small");
  item.querySelector("b").textContent = more + first.names[0].split("/").pop();
  const status = isDone ? new Set(photos.map(verdict)) : kinds;
  item.querySelector("span").textContent = [...status].join(", ") || "no finding";
  return item;
}

export function drawFinished() {
  document.body.className = "finished";
  $("stage").replaceChildren();
  $("shared").replaceChildren();
  $("title").textContent = "Review finished";
  say("Your choices are saved, and gunspot tune obeys them. You can close this page.");
}
