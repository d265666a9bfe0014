// Which elements are controls, though no tag or role says so, and which only seem to be.

function repeats(element) {
  // Not `children`, which on a form is its field of that name.
  const first = element.firstElementChild;
  const [second, third] = [
    first?.nextElementSibling,
    first?.nextElementSibling?.nextElementSibling,
  ];
  const alike = (other) =>
    other.localName === first.localName && other.classList[0] === first.classList[0];
  return !!third && element.localName !== "tr" && alike(second) && alike(third);
}

function reacts(node, style, at, within, port) {
  const { element } = node;
  if (element.matches("html, body, dialog, [role$=dialog]")) return;
  const pointed = /pointer|grab|move/.test(style.cursor) && style.cursor !== at.cursor;
  const draggable = element.getAttribute("draggable") === "true";
  if (at.control && CONTROLS.has(at.control.role) && node.box.join() === at.control.box.join())
    return;
  if (!(pointed || draggable || at.delegated || listens(element))) return;
  const listed = node.role === "list" || element.localName === "tbody";
  if (listed || (!pointed && !draggable && !element.hasAttribute("onclick") && repeats(element))) {
    within.delegated = true; // one listener for all of its rows
  } else if (
    pointed ||
    draggable ||
    areaOf(node.box) < areaOf(port) / 2 ||
    !element.firstElementChild
  ) {
    node.control = node.clickable = !at.named;
    node.delegated = at.delegated;
  }
}

// A control that holds nothing but another is one control, such as a tab and its link.
function unwrap(node) {
  const [inner] = node.children;
  const onlyControls = (parent) =>
    parent.children?.length &&
    parent.children.every((child) => child.control || onlyControls(child));
  const filled = areaOf(inner.box) > areaOf(node.box) / 2;
  if (node.clickable) {
    // A card may do something of its own, though all that it shows are other controls.
    node.control = !(
      onlyControls(node) &&
      (filled || node.delegated || node.children.length === 1)
    );
  } else if (
    node.children.length === 1 &&
    inner.control &&
    (inner.role === "link" || inner.clickable)
  ) {
    Object.assign(node, { box: inner.box, children: inner.children ?? [] });
    inner.control = false;
  }
}

function isDialog(element, box, { modal, overlays, port }) {
  if (element === modal) return true;
  if (element.getAttribute("aria-modal") !== "true" || !overlap(box, port)) return false;
  // Banners claim to be modal, too. One that is has something over the rest of the page.
  return overlays.some(([, area]) => areaOf(meet(area, port)) > 0.9 * areaOf(port));
}
