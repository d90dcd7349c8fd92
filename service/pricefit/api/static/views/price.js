// The price form, which answers as it is filled in, and the pricing of a whole file.

import { call, sendFile } from "../api.js";
import { bars } from "../charts/bars.js";
import { fill, h } from "../dom.js";
import { amount, percent, signed } from "../format.js";
import { card, dropZone, form, muted, notice, notices } from "../widgets.js";
import { featureInput } from "./inputs.js";
import { snippetsCard } from "./snippets.js";

const INTERVAL = 0.9;
const PAUSE_MILLISECONDS = 150;

export function pricing({ model, target, fields, example }) {
  // The example's date is the median, but whoever asks for a price means now.
  const inputs = fields.map((each) => featureInput(each, each.type === "date" ? each.max : example[each.name]));
  const [estimate, reasons] = [h("div", { class: "stack", "aria-live": "polite" }), h("div", { class: "slot stack" })];
  const [result, snippets] = [card(`Estimated ${target}`, estimate, reasons), snippetsCard()];
  let latest, timer;

  async function update() {
    const turn = (latest = {});
    const [first, second] = await answer().catch((error) => [notice("error", error.message)]);
    if (turn !== latest) return; // the form has changed since
    fill(estimate, first);
    fill(reasons, second);
    result.ariaBusy = "false";
  }

  async function answer() {
    const request = { model, instances: [Object.fromEntries(inputs.map(({ name, read }) => [name, read()]))] };
    snippets.show(request);
    const [prediction] = (await call("POST", "predict", { ...request, interval: INTERVAL, explain: true })).predictions;
    return [estimateOf(prediction), reasonsOf(prediction)];
  }

  const grid = h(
    "div",
    { class: "fields" },
    inputs.map(({ element }) => element),
  );
  const questions = form(update, grid);
  questions.addEventListener("input", () => {
    [latest, result.ariaBusy] = [null, "true"];
    clearTimeout(timer);
    timer = setTimeout(update, PAUSE_MILLISECONDS);
  });
  update();
  const details = card(
    "Details",
    muted("The estimate follows as you type. Leave blank what you do not know."),
    questions,
  );
  return [h("div", { class: "with-aside even" }, details, result), snippets.element];
}

function estimateOf({ value, low, high, probabilities, warnings }) {
  const range =
    low === null
      ? muted("No range can be given for this estimate.")
      : muted(
          `${percent(INTERVAL)} of such sales fall between `,
          h("strong", {}, amount(low)),
          " and ",
          h("strong", {}, amount(high)),
          ".",
        );
  return [
    h("div", {}, h("output", { class: "price" }, probabilities ? value : amount(value)), !probabilities && range),
    probabilities && bars(probabilities, percent),
    notices("warning", warnings),
  ];
}

function reasonsOf({ value, baseline, contributions, probabilities }) {
  const format = probabilities ? percent : amount;
  const moved = Object.entries(contributions).filter(([, share]) => Math.abs(share) > Math.abs(baseline) * 1e-9);
  if (!moved.length) return muted("This is the same as for a typical row. Change a detail to see what it adds.");
  const start = probabilities
    ? `A typical row has a ${format(baseline)} chance of being ${value}.`
    : `A typical row comes to ${format(baseline)}.`;
  return [
    h("h3", {}, "Why"),
    muted(`${start} From there:`),
    bars(Object.fromEntries(moved), (share) => signed(share, format)),
  ];
}

export function fileCard(model) {
  const outcome = h("div", { class: "slot stack" });

  async function price(file, onProgress) {
    URL.revokeObjectURL(outcome.querySelector("a")?.href);
    fill(outcome);
    const reply = await sendFile(`predict/file?model=${model}`, file, onProgress);
    const download = `${file.name.replace(/\.[^.]*$/, "")}-priced.csv`;
    const save = h("a", { href: URL.createObjectURL(reply.response), download, class: "button" }, "Download again");
    const done = notice(
      "success",
      `Saved as ${download}. Its warnings column names any doubtful or unpriced row.`,
      save,
    );
    fill(outcome, done, notices("note", JSON.parse(reply.getResponseHeader("Pricefit-Notes"))));
    save.click();
  }

  const zone = dropZone(
    "Drop a file to price, or choose one",
    "It comes back with an estimate and a range on every row",
    price,
  );
  return card("Price a whole file", zone, outcome);
}
