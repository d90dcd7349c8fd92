// The pieces that views are made of.

import { h } from "./dom.js";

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

/** With an `errorSlot` as `errors`, the button is busy while `action` runs, and a failure shows there. */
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
