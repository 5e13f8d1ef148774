// Draw boxes on a frame, by dragging with a mouse or by tapping two corners.

import { $ } from "../shared/shared.js";
import { button, outline, picture } from "./parts.js";

const LEAST_PIXELS = 4;
let zoom = 1;

const applyZoom = () => ($("canvas").firstChild.style.width = `${100 * zoom}%`);
$("zoom").onclick = () => ((zoom = zoom < 4 ? zoom * 2 : 1), applyZoom());
$("close").onclick = () => $("editor").close();

// Each action is [text, function of the boxes, tone, whether it needs a box].
export function edit(title, src, start, actions) {
  const frame = picture(src, title);
  const image = frame.firstChild;
  let boxes = [...start];
  let corner = null;
  let pressed = null;
  const buttons = actions.map(([text, act, tone]) => button(text, () => act(boxes), tone));

  const place = ({ clientX, clientY }) => {
    const { left, top, width, height } = image.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((v) => Math.min(Math.max(v, 0), 1));
  };
  const between = (a, b) => [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.max(a[0], b[0]), Math.max(a[1], b[1])];
  const isBox = ([x1, y1, x2, y2]) => Math.min((x2 - x1) * image.width, (y2 - y1) * image.height) >= LEAST_PIXELS;
  const holds = ([x1, y1, x2, y2], [x, y]) => x1 <= x && x <= x2 && y1 <= y && y <= y2;

  function draw(draft = corner && [...corner, ...corner]) {
    frame.replaceChildren(image, ...[...boxes, ...(draft ? [draft] : [])].map(outline));
    buttons.forEach((one, i) => (one.disabled = Boolean(actions[i][3]) && !boxes.length));
  }

  frame.onpointerdown = (event) => {
    pressed = place(event);
    frame.setPointerCapture(event.pointerId);
  };
  frame.onpointermove = (event) => (pressed ?? corner) && draw(between(corner ?? pressed, place(event)));
  frame.onpointercancel = () => ((pressed = null), draw()); // A finger that moves scrolls the frame.
  frame.onpointerup = (event) => {
    if (!pressed) return;
    const end = place(event);
    const box = between(corner ?? pressed, end);
    const waited = corner;
    corner = pressed = null;
    if (isBox(box)) boxes.push(box);
    else if (boxes.some((own) => holds(own, end))) boxes = boxes.filter((own) => !holds(own, end));
    else if (!waited) corner = end;
    draw();
  };

  const { scrollLeft, scrollTop } = $("canvas");
  image.onload = () => $("canvas").scrollTo(scrollLeft, scrollTop);
  $("editor").querySelector("h2").textContent = title;
  $("canvas").replaceChildren(frame);
  $("editor-actions").replaceChildren(...buttons);
  applyZoom();
  draw();
  if (!$("editor").open) $("editor").showModal();
}
