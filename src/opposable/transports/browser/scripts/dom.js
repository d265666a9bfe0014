// The page as it is drawn: through slots and shadow roots, closed ones included.
// This file and those after it share one scope in an isolated world, out of the page's reach.

const closedRoots = new WeakMap();
const closedSlots = new WeakMap(); // `assignedSlot` is null where the root is closed

const shadowOf = (element) => element.shadowRoot ?? closedRoots.get(element);

const parentOf = (node) =>
  node.assignedSlot ?? closedSlots.get(node) ?? node.parentElement ?? node.parentNode?.host ?? null;

function childrenOf(element) {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  for (const node of assigned) closedSlots.set(node, element);
  if (assigned.length) return assigned;
  const children = [];
  for (let node = (shadowOf(element) ?? element).firstChild; node; node = node.nextSibling) {
    children.push(node);
  }
  return children;
}

function closest(node, test) {
  while (node && !test(node)) node = parentOf(node);
  return node;
}

const holds = (outer, inner) => !!closest(inner, (node) => node === outer);

function deepest(pick) {
  let found = pick(document);
  for (let inner; found && shadowOf(found) && (inner = pick(shadowOf(found))); found = inner) {
    if (inner === found) break;
  }
  return found;
}

const elementAt = (x, y) => deepest((root) => root.elementFromPoint(x, y));
const focusedElement = () => deepest((root) => root.activeElement);

// Whether a click that lands on `hit` is a click on `element`.
const reaches = (hit, element) =>
  !!closest(
    hit,
    (node) => node === element || (node.localName === "label" && node.control === element),
  );

// Rectangles are [left, top, right, bottom].
const edges = (box) => [box.left, box.top, box.right, box.bottom];
const boxOf = (element) => edges(element.getBoundingClientRect());
const isEmpty = (box) => box[2] - box[0] < 1 || box[3] - box[1] < 1;
const areaOf = (box) => (isEmpty(box) ? 0 : (box[2] - box[0]) * (box[3] - box[1]));
const centreOf = (box) => [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
const inside = (x, y, box) => x >= box[0] && x < box[2] && y >= box[1] && y < box[3];
const overlap = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
const meet = (a, b) => [
  Math.max(a[0], b[0]),
  Math.max(a[1], b[1]),
  Math.min(a[2], b[2]),
  Math.min(a[3], b[3]),
];
const join = (a, b) => [
  Math.min(a[0], b[0]),
  Math.min(a[1], b[1]),
  Math.max(a[2], b[2]),
  Math.max(a[3], b[3]),
];

// The box cut into a grid of `count` by `count`.
function cellsOf(box, count) {
  const [width, height] = [(box[2] - box[0]) / count, (box[3] - box[1]) / count];
  return Array.from({ length: count * count }, (_, index) => {
    const [x, y] = [box[0] + (index % count) * width, box[1] + Math.floor(index / count) * height];
    return [x, y, x + width, y + height];
  });
}

const tidy = (text) =>
  (text ?? "")
    .replace(/[\s\u200b]+/g, " ")
    .trim()
    .toWellFormed();

// Asks the scripts in the page's own world, which say yes by cancelling the event.
const ask = (event) => !window.dispatchEvent(event);

function listens(element, question = "listens") {
  // `submitter` is the one field of an event that a shadow root doesn't hide, but it takes no SVG.
  const name = `${channel}-${question}`;
  return ask(
    element instanceof HTMLElement
      ? new SubmitEvent(name, { cancelable: true, submitter: element })
      : new FocusEvent(name, { cancelable: true, relatedTarget: element }),
  );
}
