// Pieces that several views draw.

import { element, say } from "../shared/shared.js";

export const guarded = (action) => async (...given) => {
  try {
    say("");
    await action(...given);
  } catch (error) {
    say(error.message, true);
  }
};

export const button = (text, action, className = "") => element("button", { className, onclick: guarded(action) }, text);
export const badge = (text, tone) => element("span", { className: `badge ${tone}` }, text);
export const row = (...children) => element("div", { className: "row" }, ...children);
export const quiet = (text) => element("p", { className: "quiet" }, text);
export const fractions = (box, width, height) => box.map((value, i) => Math.min(value / (i % 2 ? height : width), 1));

export function outline([x1, y1, x2, y2]) {
  const box = element("i", { className: "box" });
  const [left, top, width, height] = [x1, y1, x2 - x1, y2 - y1].map((value) => `${100 * value}%`);
  Object.assign(box.style, { left, top, width, height });
  return box;
}

export function picture(src, alt, boxes = []) {
  const image = element("img", { loading: "lazy", draggable: false, src, alt });
  return element("div", { className: "picture" }, image, ...boxes.map(outline));
}

// Redraws only the cards whose item changed, so that a clip keeps playing and a tap is not lost.
export function keepInStep(parent, items, draw) {
  const old = new Map([...parent.children].map((card) => [card.drawnFrom, card]));
  const cards = items.map((item) => {
    const drawnFrom = JSON.stringify(item);
    return old.get(drawnFrom) ?? Object.assign(draw(item), { drawnFrom });
  });
  for (const card of old.values()) if (!cards.includes(card)) card.remove();
  cards.forEach((card, place) => parent.children[place] === card || parent.insertBefore(card, parent.children[place]));
}
