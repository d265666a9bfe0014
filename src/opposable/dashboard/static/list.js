// The list of runs, with its search and filters. They live in the address, so Back keeps them.

import { get } from "./api.js";
import { button, empty, h, icon, put, throttled } from "./dom.js";
import {
  KINDS,
  OUTCOMES,
  ago,
  badge,
  date,
  flakyBadge,
  lengthOf,
  number,
  titleOf,
  tokensOf,
} from "./words.js";

const COLUMNS = ["Outcome", "Run", "From", "Device", "Steps", "Tokens", "Took", "Started"];

export function listPage(filters) {
  document.title = "Runs · Opposable";
  const results = h("div.results");
  const toggles = h("div.toggles");
  const search = h("input", {
    type: "search",
    placeholder: "Search goals, flows and steps",
    "aria-label": "Search",
    value: filters.get("q"),
    oninput: () => filter("q", search.value),
  });
  const outcome = menu("outcome", "Any outcome");
  const device = menu("device", "Any device");
  let runs = [];
  let before = null;

  const refresh = throttled(async () => {
    const page = await get("runs", Object.fromEntries(filters));
    // Older pages that have been loaded stay.
    const older = page.before ? runs.filter((run) => run.id < page.before) : [];
    runs = [...page.runs, ...older];
    before = older.length ? before : page.before;
    device.offer(page.devices.map((name) => [name, name]));
    draw();
  }, 150);

  async function loadMore() {
    const page = await get("runs", { ...Object.fromEntries(filters), before });
    runs = [...runs.filter((run) => run.id >= before), ...page.runs];
    before = page.before;
    draw();
  }

  function filter(name, value) {
    if (value) filters.set(name, value);
    else filters.delete(name);
    history.replaceState(null, "", `#/?${filters}`);
    runs = [];
    drawToggles();
    refresh();
  }

  function menu(name, any) {
    const select = h("select", { "aria-label": any, onchange: () => filter(name, select.value) });
    select.offer = (choices) => {
      if (select.length === choices.length + 1) return;
      put(
        select,
        [["", any], ...choices].map(([value, text]) => h("option", { value }, text)),
      );
      select.value = filters.get(name) ?? "";
    };
    return select;
  }

  function drawToggles() {
    const toggle = (name, value, label) => {
      const on = (filters.get(name) ?? "") === value;
      return button("", label, () => filter(name, on ? "" : value), { "aria-pressed": String(on) });
    };
    const source = filters.get("source");
    put(
      toggles,
      h(
        "div.segments",
        Object.entries({ "": "All", ...KINDS }).map((kind) => toggle("kind", ...kind)),
      ),
      toggle("flaky", "true", "Flaky"),
      source && toggle("source", source, `${source.split(/[\\/]/).pop()} ×`),
    );
  }

  function draw() {
    const focused = results.querySelector(".row:focus")?.hash;
    if (!runs.length) return put(results, filters.size ? nothingFound() : nothingYet());
    put(
      results,
      h(
        "div.table",
        h(
          "div.row.heading",
          COLUMNS.map((name) => h("span", name)),
        ),
        runs.map(row),
      ),
      before && button("", "Show older runs", loadMore, { class: "more" }),
    );
    rows()
      .find((link) => link.hash === focused)
      ?.focus({ preventScroll: true });
  }

  const rows = () => [...results.querySelectorAll("a.row")];
  const move = (by) => rows()[Math.max(0, rows().indexOf(document.activeElement) + by)]?.focus();

  outcome.offer(Object.entries(OUTCOMES).filter(([name]) => name !== "refused"));
  drawToggles();
  refresh();
  const tools = h(
    "div.filters",
    h("label.search", icon("query"), search),
    toggles,
    outcome,
    device,
  );
  return {
    element: h("div.list", h("h1", "Runs"), tools, results),
    hear: (event) => event.status !== null && refresh(),
    leave() {},
    shortcuts: () => [
      [["j", "ArrowDown"], "Next run", () => move(1)],
      [["k", "ArrowUp"], "Previous run", () => move(-1)],
      [["Enter"], "Open it"],
      [["/"], "Search", () => search.select()],
    ],
  };
}

function row(run) {
  const summary = run.summary.split("\n").slice(0, 2).join(" · ") || run.source;
  return h(
    "a.row",
    { href: `#/runs/${run.id}` },
    h("span", badge(run.outcome)),
    h(
      "span.what",
      h("span.name", h("bdi", titleOf(run)), run.flaky && flakyBadge()),
      h("small", `#${run.id}`, summary && [" · ", h("bdi", summary)]),
    ),
    h("span", KINDS[run.kind] ?? run.kind),
    h("span", { title: run.device }, run.device),
    h("span", number(run.steps)),
    h("span", tokensOf(run) ? number(run.tokens) : "–"),
    h("span", lengthOf(run)),
    h("span", { title: date(run.started) }, ago(run.started)),
  );
}

function nothingYet() {
  return empty(
    "No runs yet",
    h("p", "Every step of an agent, an MCP client, a command or a flow shows here as it happens."),
    h("p", "Try it with no phone:"),
    h("pre", "opposable demo"),
  );
}

function nothingFound() {
  return empty("No run matches", h("p", h("a", { href: "#/" }, "Clear the search and filters")));
}
