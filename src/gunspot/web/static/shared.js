// What gunspot's pages share. Text only ever reaches a page as text.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function say(text, isError = false) {
  Object.assign($("message"), { textContent: text, className: isError ? "error" : "" });
}

// A Blob is sent as it is, and any other body as JSON. An error carries the answer's status.
export async function call(method, url, body = undefined) {
  const plain = body === undefined || body instanceof Blob;
  const json = { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(url, { method, ...(plain ? { body } : json) }).catch(() => {
    throw new Error("gunspot is no longer running. That last step was not saved.");
  });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  const text = typeof answer.detail === "string" ? answer.detail : response.statusText;
  throw Object.assign(new Error(text), { status: response.status, answer });
}
