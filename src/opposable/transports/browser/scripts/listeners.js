// Runs in the page's own world, the only one from which its listeners can be seen. The reader asks
// about an element with an event, and a cancelled event means "yes, it listens".
(channel, getEventListeners) => {
  const CLICKS = ["click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup"];
  // Frameworks listen once at the root, and keep each element's handler on the element.
  const REACT = ["onClick", "onDoubleClick", "onMouseDown", "onPointerDown"];
  const KEPT = ["__click", "$$click"]; // Svelte, Solid

  const jquery = (node) => {
    const events = window.jQuery?._data?.(node, "events");
    return events && CLICKS.flatMap((type) => events[type] ?? []);
  };

  // What a node and those above it listen for. It is kept until the reading ends.
  const known = new Map();
  const selectors = (node) => {
    if (!node) return "";
    if (!known.size) queueMicrotask(() => known.clear());
    if (!known.has(node)) {
      const own = (jquery(node) ?? []).map(({ selector }) => selector);
      const all = [selectors(node.parentNode), ...own.filter((one) => one !== "*")];
      known.set(node, all.filter(Boolean).join());
    }
    return known.get(node);
  };

  // jQuery knows selectors that the browser doesn't, and `:is` passes over those.
  const delegated = (element) => element.matches(`:is(${selectors(element.parentNode)})`);

  const listens = (element) => {
    if (KEPT.some((key) => element[key])) return true;
    for (const key of Object.keys(element)) {
      if (key.startsWith("__reactContainer")) return false;
      if (key.startsWith("__reactProps") && REACT.some((name) => element[key][name])) return true;
    }
    const bound = jquery(element);
    if (bound?.length && bound.every((handler) => handler.selector)) return delegated(element);
    const listeners = getEventListeners(element);
    return CLICKS.some((type) => listeners[type]) || (!!window.jQuery && delegated(element));
  };

  const wheels = (element) => {
    const keys = Object.keys(element);
    if (keys.some((key) => key.startsWith("__reactProps") && element[key].onWheel)) return true;
    // React listens for everything at its root, and at each portal's.
    if (keys.some((key) => key.startsWith("_reactListening"))) return false;
    const listeners = getEventListeners(element);
    return !!(listeners.wheel ?? listeners.mousewheel);
  };

  for (const [question, test] of Object.entries({ listens, wheels })) {
    addEventListener(`${channel}-${question}`, (event) => {
      if (test(event.submitter ?? event.relatedTarget)) event.preventDefault();
    });
  }
}
