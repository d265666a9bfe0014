// The person's hold on every run: pause, resume, stop, and the agent's questions.

import { post } from "./api.js";
import { button, h, iconButton, put } from "./dom.js";
import { count } from "./words.js";

export function controls(toggleDock) {
  const element = h("div.controls");
  const notice = h("div");
  const questions = h("div");
  let status;

  const flip = (position) => post("switch", { switch: position });
  const held = () => status?.paused || status?.stopped;

  function draw() {
    put(
      element,
      h("span.state", { "data-outcome": state()[0] }, state()[1]),
      held()
        ? button("resume", "Resume", () => flip("resume"), { class: "primary" })
        : button("pause", "Pause", () => flip("pause"), { disabled: !status }),
      button("stopped", "Stop", () => flip("stop"), {
        class: "danger",
        disabled: status?.stopped,
        title: "Halts every run, until you resume",
      }),
      iconButton("screen", "Live screen (l)", toggleDock),
    );
    // None for a pause: it would move the screen that the person has just begun to click on.
    const stopped = "Everything is stopped: no step is sent until you resume.";
    put(notice, status?.stopped && h("p.banner", { "data-outcome": "failed" }, stopped));
    // A question that is still open keeps its element, and so what has been typed into it.
    const asked = new Map([...questions.children].map((form) => [Number(form.dataset.id), form]));
    for (const one of status?.questions ?? [])
      asked.delete(one.id) || questions.append(question(one));
    asked.forEach((form) => form.remove());
  }

  function state() {
    if (!status) return ["stopped", "Not connected"];
    if (status.stopped) return ["failed", "Stopped"];
    if (status.paused) return ["refused", "Paused"];
    return status.runs.length
      ? ["running", `${count(status.runs.length, "run")} under way`]
      : ["ok", "Idle"];
  }

  draw();
  return {
    element,
    banners: h("div", { "aria-live": "polite" }, notice, questions),
    hear(event) {
      if (event.step) return;
      status = event.status;
      draw();
    },
    shortcuts: [[["p"], "Pause", () => flip("pause")]],
  };
}

function question({ id, run, text }) {
  const decide = (answer) => post("decide", { question: id, answer });
  const why = h("input", { placeholder: "Why not? (optional)", "aria-label": "Why not" });
  const onsubmit = (event) => {
    event.preventDefault();
    decide(`no ${why.value}`.trim());
  };
  return h(
    "form.banner.question",
    { "data-id": id, "data-outcome": "refused", onsubmit },
    h("div", h("a", { href: `#/runs/${run}` }, `Run #${run} asks to`), h("pre", text)),
    button("ok", "Allow", () => decide("yes"), { class: "primary" }),
    button("", "Always", () => decide("always"), {
      title: "Allow this kind of action for the rest of the session",
    }),
    why,
    h("button", "Decline"),
  );
}
