// Shows the view that the address's hash names.

import { h } from "./dom.js";
import { message } from "./messages.js";
import { homeView } from "./views/home.js";
import { jobView } from "./views/job/page.js";
import { accuracyView, priceView, versionsView } from "./views/model/page.js";
import { tableView } from "./views/table/page.js";
import { button, heading } from "./widgets.js";

// A view takes a signal that fires when the user leaves it, and then its pattern's groups.
const ROUTES = [
  [/^\/?$/, homeView],
  [/^\/tables\/(\w+(?:\+\w+)*)$/, tableView],
  [/^\/jobs\/(\w+)$/, jobView],
  [/^\/models\/(\w[\w.-]*)(?:\/versions\/(\d+))?$/, accuracyView],
  [/^\/models\/(\w[\w.-]*)\/price$/, priceView],
  [/^\/models\/(\w[\w.-]*)\/versions$/, versionsView],
];

const main = document.querySelector("main");
let visit = new AbortController();

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  main.ariaBusy = "true";
  if (!main.children.length) main.append(h("p", { class: "loading", role: "status" }, "Loading…"));
  const content = await render(location.hash.slice(1), signal).catch(failed);
  if (signal.aborted) return;
  main.replaceChildren(h("div", { class: "stack wide" }, content));
  main.ariaBusy = "false";
  const title = main.querySelector("h1");
  document.title = `${title.textContent} · pricefit`;
  title.focus();
  scrollTo(0, 0);
}

async function render(path, signal) {
  const [pattern, view] = ROUTES.find(([each]) => each.test(path)) ?? [];
  if (!view) throw new Error("The console has no such page.");
  return view(signal, ...path.match(pattern).slice(1));
}

function failed(error) {
  return [
    heading("This page could not be shown"),
    message("error", error),
    h("div", { class: "row" }, button("Try again", show), h("a", { href: "#/" }, "Go to the start")),
  ];
}

addEventListener("hashchange", show);
// A file dropped beside its target would otherwise replace the console.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
show();
