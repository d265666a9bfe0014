// A number for each element, and the shadow roots and frames that only DevTools can open.

const HOSTS = /-|^(div|span|section|article|aside|header|footer|main|nav|p|blockquote|body|h\d)$/;

const numbers = new WeakMap();
const numbered = new Map(); // number to WeakRef
const forget = new FinalizationRegistry((number) => numbered.delete(number));
const picked = new WeakSet(); // by a CSS selector, and so listed even if they mean nothing
let lastNumber = 0;

const elementOf = (number) => (number ? numbered.get(number)?.deref() : document.documentElement);

function numberOf(element) {
  if (!numbers.has(element)) {
    const number = ++lastNumber;
    numbers.set(element, number);
    numbered.set(number, new WeakRef(element));
    forget.register(element, number);
  }
  return numbers.get(element);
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
  observe(root);
  unscanned.add(root.host);
  version++;
}
