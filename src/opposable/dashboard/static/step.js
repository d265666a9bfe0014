// One step in full: the screen before and after, why it was taken, and what came of it.

import { h, svg } from "./dom.js";
import { badge, clock, duration } from "./words.js";

const LINE_KINDS = { "+": "added", "-": "removed", "!": "alert", ">": "person" };
const RETRIES = 20;
const RETRY_MS = 250;

export function stepView({ steps, index, kind }, source, requests) {
  const step = steps[index];
  const wide = step.size && step.size[0] > step.size[1];
  return h(
    "article.step",
    { "data-shape": wide ? "wide" : "tall" },
    screens(step, source),
    h(
      "div.account",
      h(
        "header",
        h("h2", h("bdi", step.tool === "steer" ? "You said" : step.title)),
        step.outcome !== "ok" && badge(step.outcome),
      ),
      facts(step, `${index + 1} of ${steps.length}`),
      step.tool === "steer" && h("blockquote", { dir: "auto" }, step.title),
      step.reason && section("The model's reason", h("blockquote", { dir: "auto" }, step.reason)),
      step.events && section("Logs and crashes", h("div.events", step.events.map(event))),
      told(steps, index, kind),
      step.change && !step.told?.includes(step.change) && change(step),
      requests,
    ),
  );
}

function facts(step, place) {
  const { app = {} } = step;
  const all = [
    place,
    clock(step.started),
    step.seconds && duration(step.seconds),
    app.url || app.name || app.id,
  ];
  return h(
    "p.facts",
    all.filter(Boolean).map((fact) => h("span", h("bdi", fact))),
  );
}

function section(title, ...content) {
  return h("section", h("h3", title), content);
}

/** A call of several steps has one answer, which its last step holds. */
function told(steps, index, kind) {
  let last = index;
  while (!steps[last].told && !steps[last].tool && steps[last + 1] && !steps[last + 1].tool)
    last += 1;
  const title = ["agent", "mcp"].includes(kind) ? "What the model was told" : "The answer";
  return (
    steps[last].told &&
    section(last === index ? title : `${title}, when the call ended`, lines(steps[last].told))
  );
}

function change(step) {
  return h(
    "details.change",
    { open: !step.told },
    h("summary", "What this step changed"),
    lines(step.change),
  );
}

function lines(text) {
  const line = (words) => {
    const [, lead = "", rest] = words.match(/^((?:[+-] ?)?\d+(?= ))?(.*)$/s);
    return h("span", { "data-kind": LINE_KINDS[words[0]] }, lead && h("b", lead), `${rest}\n`);
  };
  return h("pre.lines", text.split("\n").map(line));
}

function event({ kind, text, detail }) {
  const line = [
    h("span.kind", { "data-outcome": kind === "crash" && "failed" }, kind),
    h("bdi", text),
  ];
  if (!detail) return h("p", line);
  return h("details", { open: kind === "crash" }, h("summary", line), h("pre", detail));
}

function screens(step, source) {
  if (!step.size) return null;
  if (!step.before && !step.after) {
    const note = "Screenshots are kept for agent and flow runs, and with --debug.";
    return (step.target || step.points) && h("div.screens", figure("Target", step, "", note, true));
  }
  const picture = (title, name, marked) =>
    figure(title, step, name && source.picture(name), "No screenshot", marked);
  if (step.tool) return h("div.screens", picture("Screen", step.after, false));
  return h(
    "div.screens",
    picture("Before", step.before, true),
    picture("After", step.after, false),
  );
}

function figure(title, step, src, absence, marked) {
  const glass = h("div.glass", h("p", absence), marked && marks(step));
  const fit = (width, height) => glass.style.setProperty("--ratio", width / height);
  fit(...step.size);
  // A screenshot is taken beside its step, and may reach the disk a moment later.
  let tries = Date.now() / 1000 - step.started - (step.seconds ?? 0) < 10 ? RETRIES : 0;
  const image = h("img", {
    alt: `${title}: ${step.title}`,
    onload: () => {
      fit(image.naturalWidth, image.naturalHeight);
      glass.dataset.state = "shown";
    },
    onerror: () => {
      if (tries-- > 0 && image.isConnected) setTimeout(() => (image.src = src), RETRY_MS);
      else glass.dataset.state = "absent";
    },
  });
  glass.dataset.state = src ? "loading" : "absent";
  if (src) glass.prepend(Object.assign(image, { src }));
  const onclick = () =>
    document.fullscreenElement ? document.exitFullscreen() : made.requestFullscreen();
  const made = h("figure", { onclick }, h("figcaption", title), glass);
  return made;
}

function marks({ size: [width, height], target, to, points = [] }) {
  const radius = Math.max(width, height) / 55;
  const box = ({ bounds: [x, y, right, bottom] }) =>
    svg("rect.target", { x, y, width: right - x, height: bottom - y, rx: radius / 2 });
  return svg(
    "svg.marks",
    { viewBox: `0 0 ${width} ${height}` },
    [target, to].filter(Boolean).map(box),
    points.length > 1 && svg("polyline", { points: points.join(" ") }),
    points.map(([cx, cy]) => svg("circle", { cx, cy, r: radius })),
  );
}
