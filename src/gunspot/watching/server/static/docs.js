// Draws openapi.json. The usual viewers load scripts from other hosts, which a site may not reach.

import { $, call, element } from "../shared/shared.js";

const spec = await call("GET", "openapi.json");

function shape(schema = {}, indent = "") {
  if (schema.$ref) return shape(spec.components.schemas[schema.$ref.split("/").pop()], indent);
  if (schema.anyOf) return schema.anyOf.map((one) => shape(one, indent)).join(" | ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (schema.prefixItems) return `[${schema.prefixItems.map((one) => shape(one)).join(", ")}]`;
  if (schema.items) return `list of ${shape(schema.items, indent)}`;
  if (!schema.properties) return schema.format ?? schema.type ?? "anything";
  const fields = Object.entries(schema.properties).map(([name, field]) => {
    const note = field.description ? `  // ${field.description}` : "";
    return `${indent}  ${name}: ${shape(field, `${indent}  `)}${note}\n`;
  });
  return `{\n${fields.join("")}${indent}}`;
}

const bodies = (content = {}) => Object.entries(content).map(([type, { schema }]) => ` ${type} ${shape(schema)}`);

function route(path, method, { description, parameters = [], requestBody, responses }) {
  const lines = [
    ...parameters.map(({ name, schema, in: where }) => `In the ${where}: ${name}: ${shape(schema)}`),
    ...bodies(requestBody?.content).map((body) => `Takes${body}`),
    ...Object.entries(responses).map(([code, answer]) =>
      code < 300 ? `${code}${bodies(answer.content).join("")}` : `${code} ${answer.description}`),
  ];
  const title = element("code", {}, `${method.toUpperCase()} ${path}`);
  const summary = element("summary", {}, title, element("p", { className: "quiet" }, description ?? ""));
  return element("details", { className: "card padded" }, summary, element("pre", {}, lines.join("\n")));
}

let lastTag;
for (const [path, methods] of Object.entries(spec.paths)) {
  for (const [method, operation] of Object.entries(methods)) {
    if (operation.tags[0] !== lastTag) $("routes").append(element("h2", {}, (lastTag = operation.tags[0])));
    $("routes").append(route(path, method, operation));
  }
}
