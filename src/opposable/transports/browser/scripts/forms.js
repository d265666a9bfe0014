// Keys that have lost their field, and the browser's own complaints about a form.

const KEYS = ["keydown", "keypress", "keyup", "beforeinput"];
const LONGEST_PAUSE = 6000; // between keys. A person gets the keyboard back even if we have died

let typing = null;

// Once a field is gone, the rest of its text would reach the page's one-letter shortcuts.
function guardKey(event) {
  if (!typing || !event.isTrusted) return;
  if (event.timeStamp > typing.until) return void (typing = null);
  typing.until = performance.now() + LONGEST_PAUSE;
  const astray = !writable(focusedElement());
  if (event.type === "keydown") typing.held ||= astray;
  if (typing.held || astray) {
    event.stopImmediatePropagation();
    event.preventDefault();
  } else if (event.type === "keydown") {
    if ([...event.key].length === 1 && !event.ctrlKey && !event.metaKey) typing.sent++;
  } else if (event.type === "beforeinput" && !typing.down) {
    typing.sent += [...(event.data ?? "\n")].length; // text that no key has
  }
  if (event.type === "keydown" || event.type === "keyup") typing.down = event.type === "keydown";
}

function guardKeys() {
  const focused = focusedElement();
  const inField = writable(focused) || FRAMES.has(focused?.localName);
  typing = inField ? { sent: 0, held: false, until: performance.now() + LONGEST_PAUSE } : null;
}

// How many characters got through, and whether any was held back.
function releaseKeys() {
  const outcome = [typing?.sent ?? 0, !!typing?.held];
  typing = null;
  return outcome;
}

const PRESSES = ["pointerdown", "pointerup", "keydown"];

let lastPress = ""; // a key, or what the pointer did
const complaints = [];

const notePress = (event) => (lastPress = event.key ?? event.type);

// `checkValidity()` raises this event too, and shows nothing. The bubble comes with a move of the
// focus that no press made, or else with Enter in the field.
function noteInvalid(event) {
  const field = event.target;
  const moves = field !== focusedElement() && lastPress !== "pointerdown" && lastPress !== "Tab";
  if (event.isTrusted && (moves || lastPress === "Enter") && complaints.length < 1000)
    complaints.push([event, field]);
}

// What the bubble says, once. It is drawn outside the page.
function takeComplaint() {
  const [, field] =
    complaints
      .splice(0)
      .find(([event, field]) => !event.defaultPrevented && field === focusedElement()) ?? [];
  if (!field?.validationMessage) return "";
  const name = ownText(field, "field") || descriptionOf(field) || field.placeholder || idOf(field);
  return tidy(`${name ? `${name.slice(0, 60)}: ` : ""}${field.validationMessage}`);
}
