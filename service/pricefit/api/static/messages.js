// The service's notes and errors. A remedy becomes a button, in place of the message's advice for HTTP callers.

import { READING, corrections } from "./datasets.js";
import { fill, h } from "./dom.js";
import { listed } from "./format.js";
import { describeOption } from "./options.js";
import { button, field, form, link, notice } from "./widgets.js";

const LABELS = {
  reread: (options) => (corrections(options).length ? `Read with ${listed(corrections(options))}` : "Read again"),
  train: (options) => `Train again with ${listed(Object.entries(options).map(describeOption))}`,
  promote: ({ version }) => `Make version ${version} live`,
};

/** For the notes that no option can fix, by code: a link to the page where the user can act. */
const LINKS = {
  no_skill: ({ tablePage }) => tablePage && link("Check the table", tablePage, "button"),
  stale_model: () => link("Upload newer sales", "#/", "button screen-only"),
};

/**
 * A note or an error. `actions` holds, by a remedy's action, the function that applies its options on this page.
 * A remedy that the page cannot apply is left out. `actions.tablePage` is the address of the table in question.
 */
export function message(tone, { message: text, code, remedy }, actions = {}) {
  if (!remedy) return notice(tone, text, LINKS[code]?.(actions));
  if (!actions[remedy.action]) return notice(tone, remedy.finding);
  const errors = errorSlot(actions);
  const offer = h(
    "div",
    { class: "row remedy" },
    remedy.condition && h("span", { class: "muted" }, `${remedy.condition}:`),
    control(remedy, actions[remedy.action], errors),
  );
  return notice(tone, h("span", {}, remedy.finding), offer, errors);
}

export const messages = (tone, notes, actions) => notes.map((note) => message(tone, note, actions));

function control({ action, options }, apply, errors) {
  const open = Object.keys(options).filter((name) => options[name] === null);
  if (!open.length) return button(LABELS[action](options), () => apply(options), { errors, style: "small" });
  if (action === "promote") return link("Choose a version", `#/models/${options.model}/versions`, "button");
  const submit = h("button", { class: "small" }, LABELS[action](options));
  const inputs = open.map((name) => field(READING[name][0], h("input", { name, required: open.length === 1 })));
  const send = () => apply({ ...options, ...Object.fromEntries(new FormData(element)) });
  const element = form(() => errors.attempt(submit, send), inputs, submit);
  element.className = "row";
  return element;
}

/** A place for an error. Its `attempt(control, work)` keeps the control busy meanwhile, and shows what fails. */
export function errorSlot(actions) {
  const element = h("div", { class: "slot" });
  async function attempt(control, work) {
    if (control.ariaBusy === "true") return;
    control.ariaBusy = "true"; // `disabled` would drop the keyboard's focus
    fill(element);
    try {
      await work();
    } catch (error) {
      fill(element, message("error", error, actions)).scrollIntoView({ block: "nearest" });
    } finally {
      control.ariaBusy = "false";
    }
  }
  return Object.assign(element, { attempt });
}

/** A place that shows what `load` resolves to, or its error. Only the latest call to its `show(load)` counts. */
export function resultSlot() {
  const element = h("div", { class: "slot stack" });
  let latest;
  async function show(load) {
    const turn = (latest = {});
    element.ariaBusy = "true";
    const content = await load().catch((error) => message("error", error));
    if (turn === latest) fill(element, content).ariaBusy = "false";
  }
  return Object.assign(element, { show });
}

/** A button that asks before it deletes. */
export function deleteButton(label, question, remove, { errors, style }) {
  return button(label, () => confirm(question) && remove(), { errors, style: `danger ${style ?? ""}` });
}
