// The live column: a device's current screen, the latest steps from any process, and steering.

import { post } from "./api.js";
import { button, empty, h, icon, put, toast } from "./dom.js";
import { mirror } from "./mirror.js";
import { sign } from "./words.js";

const LATEST = 4;
const OFFLINE = { runs: [], devices: [], private: [] };

export function dock() {
  const picker = h("select", { "aria-label": "Device", onchange: () => pick(picker.value) });
  const stage = h("div.stage");
  const feed = h("ol.feed", { "aria-label": "Latest steps" });
  const [steering, steerBox] = sender("Steer the model", steer);
  const screen = mirror(act);
  const key = (label) =>
    button("", label, () => act({ action: "press", value: label.toLowerCase() }));
  const [typing] = sender("Type", (value) => act({ action: "type", value }));
  const hands = h("div.hands", key("Back"), key("Enter"), typing);
  const element = h(
    "aside.dock",
    { hidden: true },
    h("header", h("h3", "Live"), picker),
    stage,
    hands,
    feed,
    steering,
  );
  const latest = new Map();
  const revealed = new Set();
  let status = OFFLINE;
  let picked = "";
  let suggested = ""; // by the step being read, or else by the latest
  let run = 0; // the one being read
  let watching = false; // that run has been seen under way
  let wanted; // the person's choice to show or hide this column

  function device() {
    const choices = [picked, suggested, ...status.devices.toReversed()];
    return choices.find((name) => status.devices.includes(name)) ?? "";
  }

  function pick(name) {
    picked = name;
    draw();
  }

  function suggest(name) {
    if (!name || name === suggested) return;
    suggested = name;
    draw();
  }

  function draw() {
    const name = device();
    const hidden = status.private.includes(name) && !revealed.has(name);
    watching ||= status.runs.includes(run);
    element.hidden = !(wanted ?? (run ? watching : name));
    if ([...picker.options].map(({ value }) => value).join() !== status.devices.join()) {
      put(
        picker,
        status.devices.map((value) => h("option", { value }, value)),
      );
    }
    picker.value = name;
    picker.hidden = !name;
    hands.hidden = !name || hidden;
    screen.show(element.hidden || hidden ? "" : name);
    const content = !name ? noDevice() : hidden ? curtain(name) : screen.element;
    if (stage.firstChild !== content) put(stage, content);
  }

  function curtain(name) {
    const reveal = () => revealed.add(name) && draw();
    return empty(
      "Your own screen",
      h("p", "It is shown only when you ask."),
      button("look", "Show it", reveal),
    );
  }

  /** Taking over pauses the runs first, so that two hands are never on one screen. */
  async function act(step) {
    const name = device();
    if (!status.paused && !status.stopped) await post("switch", { switch: "pause" });
    const { problem } = await post("do", { device: name, steps: [step] });
    if (problem) toast(problem.join(" "));
  }

  async function steer(text) {
    await post("steer", { text, run: status.runs.includes(run) ? run : 0 });
    toast("The model will hear it before its next step.", "ok");
  }

  function toggle() {
    wanted = element.hidden;
    draw();
  }

  function hearStep(step) {
    latest.set(step.id, step);
    if (latest.size > LATEST) latest.delete(latest.keys().next().value);
    const line = (one) =>
      h(
        "li",
        h(
          "a",
          { href: `#/runs/${one.run}/${one.id}` },
          sign(one),
          h("bdi", one.title),
          h("small", `#${one.run}`),
        ),
      );
    put(feed, [...latest.values()].map(line));
    // Not for each step: with several devices at work, the screen would change under the pointer.
    if (!run && !status.devices.includes(suggested)) suggest(step.device);
    screen.hear(step);
  }

  function focusSteering() {
    if (element.hidden) toggle();
    steerBox.focus();
  }

  return {
    element,
    toggle,
    suggest,
    beside(shown) {
      run = shown;
      watching = false;
      suggested = "";
      feed.hidden = Boolean(run);
      pick("");
    },
    hear(event) {
      if (event.step) return hearStep(event.step);
      status = event.status ?? OFFLINE;
      draw();
    },
    shortcuts: [
      [["l"], "Live screen", toggle],
      [["s"], "Steer", focusSteering],
    ],
  };
}

/** A one-line form, and its field. What was typed stays if it could not be sent. */
function sender(label, send) {
  const field = h("input", {
    placeholder: `${label}…`,
    "aria-label": label,
    autocomplete: "off",
    required: true,
  });
  const onsubmit = async (event) => {
    event.preventDefault();
    await send(field.value);
    field.value = "";
  };
  return [
    h(
      "form.sender",
      { onsubmit },
      field,
      h("button.bare", { "aria-label": `Send: ${label}` }, icon("send")),
    ),
    field,
  ];
}

function noDevice() {
  return empty(
    "No device is open",
    h("p", "Its screen shows here once a run or a command uses one."),
  );
}
