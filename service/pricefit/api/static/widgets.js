// The pieces that views are made of.

import { fill, h } from "./dom.js";

export const heading = (title, detail, ...actions) =>
  h(
    "header",
    { class: "heading" },
    h("div", {}, h("h1", { tabindex: -1 }, title), detail && h("p", { class: "muted" }, detail)),
    actions,
  );

export const card = (title, ...content) => h("section", { class: "card stack" }, h("h2", {}, title), content);
export const split = (...cards) => h("div", { class: "split" }, cards);
export const muted = (...content) => h("p", { class: "muted" }, content);
export const badge = (text, tone = text) => h("span", { class: `badge ${tone}` }, text);
export const link = (text, href, style) => h("a", { href, class: style }, text);
export const field = (label, control, hint) =>
  h("label", { class: "field" }, h("span", {}, label), control, hint && h("small", {}, hint));
export const disclosure = (summary, ...content) =>
  h("details", {}, h("summary", {}, summary), h("div", { class: "stack" }, content));

export const notice = (tone, ...content) =>
  h("div", { class: `notice ${tone}`, role: tone === "error" && "alert" }, content);
export const notices = (tone, notes) => notes.map((note) => notice(tone, note.message));

/** `pairs` are [label, value]. */
export const figures = (pairs) =>
  h(
    "dl",
    { class: "figures" },
    pairs.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))),
  );

/** `choices` are [value, label]. */
export function select(choices, chosen, attributes = {}) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, choices.map(option));
}

/** `isNumeric` takes a column's position. The frame takes focus, so that a keyboard can scroll it. */
export function table(label, headings, rows, isNumeric = () => false) {
  const line = (tag, cells) =>
    h(
      "tr",
      {},
      cells.map((content, j) => h(tag, { class: isNumeric(j) && "numeric" }, content)),
    );
  const body = rows.map((cells) => line("td", cells));
  return h(
    "div",
    { class: "scroller", tabindex: 0, role: "region", "aria-label": label },
    h("table", {}, h("thead", {}, line("th", headings)), h("tbody", {}, body)),
  );
}

/** A place for an error. Its `attempt(control, work)` keeps the control busy meanwhile, and shows what fails. */
export function errorSlot() {
  const element = h("div", { class: "slot" });
  async function attempt(control, work) {
    if (control.ariaBusy === "true") return;
    control.ariaBusy = "true"; // `disabled` would drop the keyboard's focus
    fill(element);
    try {
      await work();
    } catch (error) {
      fill(element, notice("error", error.message)).scrollIntoView({ block: "nearest" });
    } finally {
      control.ariaBusy = "false";
    }
  }
  return Object.assign(element, { attempt });
}

/** With `errors`, the button is busy while `action` runs, and a failure shows there. */
export function button(text, action, { errors, style } = {}) {
  const onclick = () => (errors ? errors.attempt(element, action) : action());
  const element = h("button", { type: "button", class: style, onclick }, text);
  return element;
}

export function form(onSubmit, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    onSubmit();
  };
  return h("form", { class: "stack", onsubmit }, content);
}

/** `send` takes the file and a function to call with the share that has been sent. */
export function dropZone(title, hint, send) {
  const errors = errorSlot();
  const status = h("strong", { role: "status" }, title);
  const bar = h("progress", { "aria-label": "Upload" });
  const input = h("input", { type: "file", class: "unseen", onchange: () => take([...input.files]) });
  const zone = h("label", { class: "drop" }, input, status, h("span", { class: "muted" }, hint), bar);

  async function take(files) {
    input.value = ""; // so that the same file can be chosen again
    if (!files.length) return;
    await errors.attempt(zone, async () => {
      if (files.length > 1) throw new Error("Drop one file at a time.");
      const show = (share) => {
        fill(status, `${share < 1 ? "Sending" : "Reading"} ${files[0].name}…`);
        share < 1 ? (bar.value = share) : bar.removeAttribute("value");
      };
      show(0);
      await send(files[0], show).finally(() => fill(status, title));
    });
  }

  zone.addEventListener("dragover", () => zone.classList.add("over"));
  for (const type of ["dragleave", "drop"]) zone.addEventListener(type, () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => take([...event.dataTransfer.files]));
  return [zone, errors];
}
