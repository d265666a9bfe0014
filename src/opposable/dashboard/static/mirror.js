// A device's current screen, which takes clicks, swipes and the wheel.

import { call } from "./api.js";
import { h, throttled } from "./dom.js";

const REST_MS = 400; // and as long again as the screenshot took, which spares a slow phone
const SWIPE_PIXELS = 20;
const WHEEL_MS = 600;
const DEVELOPING_MS = 120; // a kept screenshot reaches the disk after its step

export function mirror(act) {
  const image = h("img", {
    alt: "The device's screen",
    draggable: "false",
    hidden: true,
    onpointerdown,
    onpointerup,
    onwheel,
  });
  const hint = h("p.none", "Click to take over; runs pause.");
  let device = "";
  let timer, pressed, wheeled;
  let fetching = false;

  async function display(wanted, path, query) {
    const picture = await call(path, query).then(
      (response) => response.blob(),
      () => null,
    );
    if (!picture?.size || wanted !== device) return;
    URL.revokeObjectURL(image.src);
    image.src = URL.createObjectURL(picture);
    image.hidden = false;
  }

  async function refresh() {
    clearTimeout(timer);
    if (!device || fetching) return;
    fetching = true;
    const began = performance.now();
    if (!document.hidden) await display(device, "screen", { device });
    fetching = false;
    timer = setTimeout(refresh, REST_MS + performance.now() - began);
  }

  // The host takes no screenshot for us while steps follow closely, but such runs keep their own.
  const showKept = throttled(
    (kept) => display(kept.device, `runs/${kept.after.replace("/", "/pictures/")}`),
    100,
  );

  function pointOf({ clientX, clientY }) {
    const { left, top, width, height } = image.getBoundingClientRect();
    const scaled = [
      ((clientX - left) / width) * image.naturalWidth,
      ((clientY - top) / height) * image.naturalHeight,
    ];
    return scaled.map(Math.floor);
  }

  function onpointerdown(event) {
    pressed = event.button === 0 && { x: event.clientX, y: event.clientY, at: pointOf(event) };
    image.setPointerCapture(event.pointerId);
  }

  function onpointerup(event) {
    if (!pressed) return;
    const [x, y, at] = [event.clientX - pressed.x, event.clientY - pressed.y, pressed.at];
    pressed = null;
    const swiped = Math.hypot(x, y) > SWIPE_PIXELS;
    act(swiped ? { action: "swipe", at, value: way(x, y) } : { action: "tap", at });
  }

  function onwheel(event) {
    event.preventDefault();
    const gliding = event.timeStamp - wheeled < WHEEL_MS;
    wheeled = event.timeStamp;
    if (!gliding)
      act({ action: "scroll", at: pointOf(event), value: way(event.deltaX, event.deltaY) });
  }

  return {
    element: h("div.mirror", image, hint),
    show(name) {
      if (name === device) return;
      device = name;
      image.hidden = true;
      refresh();
    },
    hear(step) {
      if (step.device === device && step.after) setTimeout(showKept, DEVELOPING_MS, step);
    },
  };
}

function way(x, y) {
  if (Math.abs(x) > Math.abs(y)) return x > 0 ? "right" : "left";
  return y > 0 ? "down" : "up";
}
