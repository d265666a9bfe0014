// A number for each element, and the shadow roots and frames that only DevTools can open.

const HOSTS = /-|^(div|span|section|article|aside|header|footer|main|nav|p|blockquote|body|h\d)$/;

const numbers = new WeakMap();
const numbered = new Map(); // number to WeakRef
const forget = new FinalizationRegistry((number) => {
  if (!numbered.get(number)?.deref()) numbered.delete(number);
});
let lastNumber = 0;
let signed = new Map(); // how each control of the last reading read, to it; null if two read alike

const elementOf = (number) => numbered.get(number)?.deref();

function numberOf(element, number = undefined) {
  if (!numbers.has(element)) {
    number ??= ++lastNumber;
    numbers.set(element, number);
    numbered.set(number, new WeakRef(element));
    forget.register(element, number);
  }
  return numbers.get(element);
}

// Many pages draw a list again by replacing all of it. A control that alone reads exactly like one
// that has just left the page is that control, and keeps its number.
function inherit(controls) {
  const now = new Map();
  for (const [element, signature] of controls) now.set(signature, now.has(signature) ? null : element);
  for (const [signature, element] of now) {
    const old = signed.get(signature);
    if (element && old && !old.isConnected && !numbers.has(element) && numbers.has(old)) {
      numberOf(element, numbers.get(old));
      numbers.delete(old);
    }
  }
  signed = now;
}

const examined = new WeakSet();
let suspects = [];

// Any of these elements may have a closed shadow root. Each is examined once.
function suspect(element) {
  if (examined.has(element) || shadowOf(element) || !HOSTS.test(element.localName)) return;
  if (!element.matches(":defined")) return;
  examined.add(element);
  suspects.push(element);
}

const takeSuspects = () => suspects.splice(0);

function adopt(root) {
  closedRoots.set(root.host, root);
  unscanned.add(root.host);
  version++;
}
