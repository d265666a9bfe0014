// One reading of this document, as JSON in the shape of `Node`.

const UNSEEN = new Set("head script style template noscript defs title desc datalist".split(" "));
const LEAVES = new Set("input textarea img canvas embed video audio progress meter".split(" "));
const FRAMES = new Set(["iframe", "frame", "object"]);
const ALL = [-1e9, -1e9, 1e9, 1e9];
const STRIDE = 24; // long lists are skipped by looking at every so-manieth child
const DEEPEST = 150; // below this, elements are still read but no longer nested
const range = new Range();
let said = new WeakMap(); // each control's row, as the last reading had it

const rowOf = (element) => element.closest("tr, li, article, [role=row], [role=listitem]");

function sayingOf(element, rows = new Map()) {
  const row = rowOf(element) ?? element;
  if (!rows.has(row)) rows.set(row, row.textContent);
  const text = rows.get(row).length < 500 ? rows.get(row) : element.textContent.slice(0, 500);
  return `${element.getAttribute("aria-label")} ${text}`;
}

function beyondOf(scroller, across, down) {
  const { scrollTop, scrollHeight, clientHeight, scrollLeft, scrollWidth, clientWidth } = scroller;
  // A list that starts at its bottom or its right counts from there, in negative numbers.
  const split = (offset, hidden, reversed) => (reversed ? [hidden + offset, -offset] : [offset, hidden - offset]);
  const { direction, flexDirection } = getComputedStyle(scroller);
  const [above, below] = split(scrollTop, scrollHeight - clientHeight, flexDirection === "column-reverse");
  const [left, right] = split(scrollLeft, scrollWidth - clientWidth, direction === "rtl");
  return [
    [down, above, clientHeight, "above"], [down, below, clientHeight, "below"],
    [across, left, clientWidth, "left"], [across, right, clientWidth, "right"],
  ]
    .filter(([scrolls, length, size]) => scrolls && length > 2 && size)
    .map(([, length, size, way]) => {
      const screens = Math.ceil(length / size);
      return `${screens} screen${screens > 1 ? "s" : ""} ${way}`;
    })
    .join(", ");
}

// `view` is where this document lies in the tab: {name, x, y, scale, clip, covers}.
function read(view, everything) {
  listen();
  scan();
  const port = meet(view.clip ?? ALL, [0, 0, innerWidth, innerHeight]);
  const covers = view.covers;
  const focused = document.hasFocus() ? focusedElement() : null;
  const [frames, floating, made] = [[], [], []];

  const overlays = [];
  const wanted = new Set(); // on the way to something that is drawn away from its parent
  for (const element of focused ? [...placed, focused] : placed) {
    const box = boxOf(element);
    if (!overlap(box, port)) continue;
    if (placed.has(element)) overlays.push([element, box]);
    for (let above = element; above && !wanted.has(above); above = parentOf(above)) wanted.add(above);
  }
  const modal = overlays.map(([element]) => element).findLast((element) => element.matches("dialog:modal"));
  if (modal) overlays.push([modal, port]);

  // `at` is what an element inherits: `clip` is what is in view, `reach` what scrolling can bring
  // into view, and `outer` is the `at` for an absolute child, which only some ancestors clip.
  const top = { clip: port, reach: ALL, cursor: "auto", depth: 0 };
  top.outer = top;
  const shown = (box, at) => !isEmpty(meet(box, at.clip));
  const kept = (box, at) =>
    shown(box, at) || (everything && !isEmpty(meet(box, at.reach)) && box[2] + scrollX > -2000 && box[3] + scrollY > -2000 - (at.scrolled ? 1e9 : 0));
  const cut = (box, at) => (shown(box, at) ? meet(box, at.clip) : box);

  function visitText(node, parent, style, at, out) {
    const last = out.at(-1);
    if (!/\S/.test(node.data)) {
      if (last?.open) last.text += " ";
      return;
    }
    if (style.visibility !== "visible" || at.faded || at.named) return;
    range.selectNodeContents(node);
    const box = edges(range.getBoundingClientRect());
    if (!kept(box, at)) return;
    const onScreen = shown(box, at);
    const hidden = onScreen && textHidden(parent, cut(box, at), overlays, covers);
    const data = everything ? node.data : linesInView(node, box, at.clip);
    const text = style.webkitTextSecurity === "none" ? data : data.replace(/\S/g, "•");
    if (last?.open && last.covered === hidden && last.onScreen === onScreen) {
      last.text += text;
      last.box = join(last.box, cut(box, at));
    } else {
      close(out);
      out.push({ role: "text", text, box: cut(box, at), covered: hidden, onScreen, open: true });
    }
  }

  function close(out) {
    if (out.length) out.at(-1).open = false;
  }

  function offScreenRun(first, last, at) {
    if (placed.has(first) || placed.has(last)) return false;
    const [a, b] = [boxOf(first), boxOf(last)];
    if (isEmpty(a) || isEmpty(b) || a[1] > b[1]) return false;
    return a[1] >= at.clip[3] || Math.max(a[3], b[3]) <= at.clip[1];
  }

  function visitChildren(element, style, at, out) {
    const closed = element.localName === "details" && !element.open;
    let children = closed ? [element.querySelector(":scope > summary")] : childrenOf(element);
    if (!everything && children.length > 4 * STRIDE) children = thinned(children, at);
    for (const child of children) {
      if (child?.nodeType === Node.TEXT_NODE) visitText(child, element, style, at, out);
      else if (child?.nodeType === Node.ELEMENT_NODE) visit(child, at, out);
    }
  }

  function thinned(children, at) {
    const left = [];
    for (let start = 0; start < children.length; start += STRIDE) {
      const run = children.slice(start, start + STRIDE);
      const ends = [run.find(isElement), run.findLast(isElement)];
      const skipped = ends[0] && offScreenRun(...ends, at);
      const edge = (node) => node === run[0] || node === run.at(-1);
      left.push(...(skipped ? run.filter((node) => wanted.has(node) || (edge(node) && !isElement(node))) : run));
    }
    return left;
  }

  // Content can spill out of a box, downwards and to the right.
  function outOfSight(element, box, at) {
    if (everything || wanted.has(element) || overlap(box, at.clip) || isEmpty(box)) return false;
    if (box[1] >= at.clip[3] || box[0] >= at.clip[2]) return true;
    const spill = [box[0], box[1], box[0] + element.scrollWidth, box[1] + element.scrollHeight];
    return !overlap(spill, at.clip);
  }

  function inward(element, style, box, at) {
    const within = { ...at, cursor: style.cursor, delegated: false };
    if (style.opacity === "0") within.faded = true;
    if (style.display === "inline" || style.display === "contents") return [within, ""];
    const [x, y] = [style.overflowX, style.overflowY];
    let beyond = "";
    if ((x !== "visible" || y !== "visible") && !scrollsPage(element)) {
      const limit = (across, down) => ALL.map((far, side) => ((side % 2 ? down : across) ? box[side] : far));
      const [across, down] = [x, y].map((overflow) => overflow === "auto" || overflow === "scroll");
      beyond = across || down ? beyondOf(element, across, down) : "";
      within.clip = meet(at.clip, limit(x !== "visible", y !== "visible"));
      within.reach = beyond && kept(box, at) ? ALL : meet(at.reach, limit(x !== "visible", y !== "visible"));
      within.scrolled ||= !!beyond;
    }
    if (style.position !== "static" || style.transform !== "none") within.outer = within;
    return [within, beyond];
  }

  function visit(element, at, out) {
    const tag = element.localName;
    if (UNSEEN.has(tag)) return;
    if (tag === "br") return close(out);
    let box = boxOf(element);
    if (outOfSight(element, box, at)) return close(out);
    const style = getComputedStyle(element);
    const { display, position } = style;
    if (display === "none" || style.contentVisibility === "hidden") return;

    if (position === "fixed" || position === "absolute") {
      const { clip, reach } = position === "fixed" || element.matches(":modal, :popover-open") ? top : at.outer;
      // The tree has a scroller hide what is outside it, so what escapes one is moved to the top.
      if (at.scrolled && clip !== at.clip && areaOf(meet(box, clip)) > areaOf(meet(box, at.clip))) out = floating;
      at = { ...at, clip, reach: position === "fixed" ? clip : reach };
    }

    const role = roleOf(element, style);
    const small = box[2] - box[0] <= 2 || box[3] - box[1] <= 2;
    // Text kept for screen readers alone names the control around it.
    if (small && !isEmpty(box) && position === "absolute" && style.overflowX !== "visible") {
      if (at.control && !isFormField(element)) at.control.spoken ||= tidy(element.textContent);
      return;
    }
    const [within, beyond] = inward(element, style, box, at);
    const ghost = style.opacity === "0" && !at.faded && isFormField(element) && !small;
    const visible = style.visibility === "visible" && (!within.faded || ghost) && kept(box, at);
    if (shown(box, at) || (visible && tag.includes("-"))) suspect(element);
    if (element.shadowRoot && !roots.has(element.shadowRoot)) observe(element.shadowRoot), unscanned.add(element);

    const node = { role, element, box: cut(box, at), onScreen: shown(box, at), beyond };
    if (!visible) node.role = "group";
    else if (FRAMES.has(tag) && element.contentWindow) return visitFrame(node, box, style, out);
    else if (CONTROLS.has(role)) node.control = !(small && isFormField(element));
    else if (tag === "label" && element.control) standIn(node, within);
    else if (isDialog(element, box)) node.role = "dialog";
    else reacts(node, style, at, within);
    if (CONTROLS.has(node.role) && !node.control) return;
    if (node.control) Object.assign(within, { control: node, named: !!node.field });

    const inline = display === "inline" || display === "contents";
    const plain = node.role === "group" && !node.control && !beyond;
    if ((plain && inline && tag !== "text" && tag !== "a") || at.depth > DEEPEST) {
      if (!plain && visible) close(out), out.push(node), made.push(node);
      else if (visible && idOf(element)) mark(node, out);
      return visitChildren(element, style, within, out);
    }

    const children = [];
    within.depth++;
    const leaf = LEAVES.has(tag) || (tag === "select" && role === "select") || tag === "option";
    if (!leaf && !(node.role === "field" && element.isContentEditable)) visitChildren(element, style, within, children);
    close(children);
    node.children = children;
    if (node.control && children.length === 1 && children[0].control && !node.field) unwrap(node);
    if (node.role === "image" && children.length) node.role = "group";
    const named = visible && (idOf(element) || (!children.length && descriptionOf(element)));
    const means = node.control || (visible && (leaf || beyond || named || node.role === "dialog"));
    if (!children.length && !means) return inline || close(out);
    close(out);
    if (plain && !named && children.length === 1) return out.push(children[0]);
    if (!node.control && !beyond) {
      // A box with no size of its own, or one that its content spills out of, is as large as that.
      const seen = children.filter((child) => child.onScreen);
      const boxes = (seen.length ? seen : children).map((child) => child.box);
      if (node.onScreen || (!seen.length && !isEmpty(box))) boxes.push(node.box);
      if (boxes.length) node.box = boxes.reduce(join);
      node.onScreen ||= seen.length > 0;
    } else if (inline && node.onScreen) {
      // The middle of a link that runs over two lines may be on neither.
      const lines = [...element.getClientRects()].map((line) => meet(edges(line), at.clip));
      if (lines.length > 1) node.box = lines.reduce((a, b) => (areaOf(b) > areaOf(a) ? b : a));
    }
    out.push(node);
    made.push(node);
  }

  // A control that holds nothing but another is one control, such as a tab and its link.
  function unwrap(node) {
    const [inner] = node.children;
    if (node.clickable) node.control = false;
    else if (inner.role === "link" || inner.clickable) {
      Object.assign(node, { box: inner.box, children: inner.children ?? [] });
      inner.control = false;
    }
  }

  // An id in the middle of a sentence can be selected, and leaves the sentence whole.
  function mark(node, out) {
    out.splice(out.at(-1)?.open ? -1 : out.length, 0, node);
    made.push(node);
  }

  // A label's words are its field's name. If the field is hidden, the label is what people click.
  function standIn(node, within) {
    const field = node.element.control;
    const box = boxOf(field);
    const style = getComputedStyle(field);
    const role = roleOf(field, style);
    const drawn = box[2] - box[0] > 2 && box[3] - box[1] > 2 && style.visibility === "visible" && style.clip === "auto";
    if (drawn && kept(box, within) && (style.opacity !== "0" || takesClick(topAt(...centreOf(box)), field))) {
      within.named = isFormField(field);
    } else if (TOGGLES.has(role) || role === "file") {
      Object.assign(node, { role, control: true, field });
      within.named = true;
    }
  }

  function reacts(node, style, at, within) {
    const { element } = node;
    if (element.matches("html, body, dialog, [role$=dialog]")) return;
    const pointed = /pointer|grab|move/.test(style.cursor) && style.cursor !== at.cursor;
    const draggable = element.getAttribute("draggable") === "true";
    if (at.control && CONTROLS.has(at.control.role) && node.box.join() === at.control.box.join()) return;
    if (!(pointed || draggable || at.delegated || listens(element))) return;
    const listed = node.role === "list" || element.localName === "tbody";
    if (listed || (!pointed && !draggable && !element.hasAttribute("onclick") && repeats(element))) {
      within.delegated = true; // one listener for all of its rows
    } else if (pointed || draggable || areaOf(node.box) < areaOf(port) / 2 || !element.firstElementChild) {
      node.control = node.clickable = !at.named;
    }
  }

  function isDialog(element, box) {
    if (element === modal) return true;
    if (element.getAttribute("aria-modal") !== "true" || !overlap(box, port)) return false;
    // Banners claim to be modal, too. One that is has something over the rest of the page.
    return overlays.some(([, area]) => areaOf(meet(area, port)) > 0.9 * areaOf(port));
  }

  function visitFrame(node, box, style, out) {
    const { element } = node;
    const scale = (box[2] - box[0]) / element.offsetWidth;
    const x = box[0] + (element.clientLeft + parseFloat(style.paddingLeft)) * scale;
    const y = box[1] + (element.clientTop + parseFloat(style.paddingTop)) * scale;
    const local = (area) => area.map((edge, side) => (edge - (side % 2 ? y : x)) / scale);
    const over = node.onScreen ? [...covers, ...coversOver(element, node.box, overlays)] : [];
    frames.push({
      number: numberOf(element),
      view: {
        x: view.x + x * view.scale, y: view.y + y * view.scale, scale: view.scale * scale,
        clip: node.onScreen ? local(node.box) : [0, 0, 0, 0], covers: over.map(local),
      },
    });
    close(out);
    out.push({ ...node, role: "group", frame: true });
  }

  function finish(node) {
    const { role, element, control } = node;
    let children = (node.children ?? []).map(finish);
    const done = { role, text: tidy(node.text), covered: node.covered || undefined };
    if (element) {
      const subject = node.field ?? element;
      done.kind = subject.localName;
      done.id = tidy(idOf(subject)) || undefined;
      done.handle = `${view.name}.${numberOf(element)}`;
      done.text = ownText(subject, role);
      if (control || !children.length || role === "dialog") done.description = descriptionOf(subject) || node.spoken;
      if (node.frame) done.description = undefined;
      if (control || role === "progress") Object.assign(done, stateOf(subject, role));
      if (node.beyond) Object.assign(done, { scrollable: true, beyond: node.beyond });
      const only = children.length === 1 && children[0].role === "text" && !children[0].id ? children[0] : null;
      if (only && !done.text && !node.beyond && role !== "dialog" && role !== "row" && role !== "list") {
        if (role === "select" || role === "field") done.value ??= only.text;
        else Object.assign(done, { text: only.text, covered: only.covered });
        if (role === "group" && !control) Object.assign(done, { role: "text" }), (node.box = node.children[0].box);
        children = [];
      }
    }
    if (control) {
      const part = node.onScreen ? exposed(element, node.box, covers) : node.box;
      node.box = part ?? node.box;
      Object.assign(done, { clickable: true, covered: !part, focused: (node.field ?? element) === focused });
      const wordless = (child) => !child.text && !child.description && (child.children ?? []).every(wordless);
      if (!done.hint && !isFormField(element) && wordless({ ...done, children })) done.hint = guessName(element);
    }
    const origin = [view.x, view.y];
    done.bounds = node.box.map((edge, side) => Math.round(origin[side % 2] + edge * view.scale));
    if (children.length) done.children = children;
    return done;
  }

  const children = [];
  if (document.documentElement) visit(document.documentElement, top, children);
  const rows = new Map();
  const controls = made.filter((node) => node.control);
  said = new WeakMap(controls.map(({ element }) => [element, sayingOf(element, rows)]));
  const page = { role: "group", box: isEmpty(port) ? [0, 0, innerWidth, innerHeight] : port, children };
  const root = finish({ ...page, children: [...children, ...floating, ...openChoices(port)] });
  const beyond = pageBeyond();
  Object.assign(root, { handle: `${view.name}.0`, scrollable: !!beyond, beyond });
  return JSON.stringify({
    root, frames, size: [innerWidth, innerHeight], title: tidy(document.title),
    suspects: suspects.length > 0, busy: resume(),
  });
}

// A log or a plain-text file is one text node, many screens long.
function linesInView(node, box, clip) {
  if (node.length < 1000 || (box[1] >= clip[1] && box[3] <= clip[3])) return node.data;
  const firstWhere = (test) => {
    let [low, high] = [0, node.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      range.setStart(node, middle);
      range.setEnd(node, Math.min(middle + 80, node.length)); // past spaces, which have no box
      const line = range.getClientRects()[0];
      if (!line || test(line)) high = middle;
      else low = middle + 1;
    }
    return low;
  };
  return node.data.slice(firstWhere((line) => line.bottom > clip[1]), firstWhere((line) => line.top >= clip[3]));
}

const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;

function repeats(element) {
  // Not `children`, which on a form is its field of that name.
  const first = element.firstElementChild;
  const [second, third] = [first?.nextElementSibling, first?.nextElementSibling?.nextElementSibling];
  const alike = (other) => other.localName === first.localName && other.classList[0] === first.classList[0];
  return !!third && element.localName !== "tr" && alike(second) && alike(third);
}

// The overflow of the root, or else of the body, is the window's.
const pageStyle = () => {
  const style = getComputedStyle(document.documentElement);
  return style.overflow === "visible" && document.body ? getComputedStyle(document.body) : style;
};

const scrollsPage = (element) =>
  element === document.documentElement ||
  (element === document.body && getComputedStyle(document.documentElement).overflow === "visible");

function pageBeyond() {
  if (!document.scrollingElement) return "";
  const { overflowX, overflowY } = pageStyle();
  return beyondOf(document.scrollingElement, !/hidden|clip/.test(overflowX), !/hidden|clip/.test(overflowY));
}
