// The form's request as code to copy. Names and levels are escaped, so that none can run as code.

import { fill, h } from "../../dom.js";
import { key } from "../../key.js";
import { button, card, muted, split } from "../../widgets.js";

const COPIED_MILLISECONDS = 1500;
const URL_OF_PREDICT = new URL("predict", location.href).href;

/** JSON in ASCII alone, so that no character can steer a terminal or reorder what the reader sees. */
const json = (value, indent) =>
  JSON.stringify(value, null, indent).replace(
    /[^\n -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl(request) {
  const authorization = key() ? '\n  -H "Authorization: Bearer $PRICEFIT_KEY" \\' : "";
  return `curl ${shellQuoted(URL_OF_PREDICT)} \\${authorization}\n  -d ${shellQuoted(json(request, 2))}`;
}

function script(request) {
  const literal = json(request, 2)
    .replace(/^( *)"__proto__":/m, '$1["__proto__"]:') // as a plain key, it would set the prototype
    .replaceAll("<", "\\u003c") // the code may be pasted into a script element
    .replaceAll("\n", "\n  ");
  return [
    `const reply = await fetch(${json(URL_OF_PREDICT)}, {`,
    '  method: "POST",',
    ...(key() ? ["  headers: { Authorization: `Bearer ${PRICEFIT_KEY}` },"] : []),
    `  body: JSON.stringify(${literal}),`,
    "});",
    "const { predictions, error } = await reply.json();",
  ].join("\n");
}

export function snippetsCard() {
  const blocks = [block("curl", curl), block("fetch()", script)];
  const advice = "The same request, to copy. A web page needs its origin listed in PRICEFIT_CORS_ORIGINS";
  const about = muted(advice, key() ? ", and must hold only the predict key." : ".");
  const element = card("Use it from your app", about, split(blocks.map((each) => each.element)));

  /** With no request, the card is hidden. */
  function show(request) {
    element.hidden = !request;
    if (request) blocks.forEach((each) => each.show(request));
  }

  return { element, show };
}

function block(title, write) {
  const code = h("pre", { tabindex: 0, role: "region", "aria-label": `${title} request` });
  const label = `Copy ${title}`;
  const copy = button(label, copyCode, { style: "small" });

  async function copyCode() {
    try {
      await navigator.clipboard.writeText(code.textContent);
      fill(copy, "Copied");
    } catch {
      getSelection().selectAllChildren(code); // browsers keep the clipboard from pages on plain HTTP
      fill(copy, "Selected: now copy it");
    }
    setTimeout(() => fill(copy, label), COPIED_MILLISECONDS);
  }

  const element = h("div", { class: "snippet" }, h("header", {}, h("h3", {}, title), copy), code);
  return { element, show: (request) => fill(code, write(request)) };
}
