// Text that its nodes alone don't give: raised and lowered figures, and words in CSS `content`.

const RAISED = /^(super|top|text-top)$/;
// One letter is an exponent, unless it makes an ordinal: 2e, 1o, 1a.
const EXPONENT = /^[-+−(]?\p{Nd}|^[b-df-np-z]$/u;

// The element that lifts or lowers this one's text, and its mark.
function shiftOf(element) {
  for (let node = element; node; node = parentOf(node)) {
    const { display, verticalAlign, fontSize } = getComputedStyle(node);
    if (node.localName === "sub" || verticalAlign === "sub") return [node, "_"];
    if (node.localName === "sup" || verticalAlign === "super") return [node, "^"];
    if (display !== "inline" && display !== "contents") break;
    const around = getComputedStyle(parentOf(node)).fontSize;
    if (RAISED.test(verticalAlign) && parseFloat(fontSize) < parseFloat(around)) return [node, "^"];
  }
  return [];
}

// What goes between two pieces of one line, so that 10² is not 102. Each is {text, parent}.
function jointOf(left, right) {
  if (!EXPONENT.test(right.text) || !/\p{Nd}/u.test(left.text.at(-1))) return "";
  const [[before], [after, mark]] = [left, right].map(({ parent }) => shiftOf(parent));
  if (before === after) return "";
  if (after && !holds(after, left.parent)) return mark;
  return /^\p{Nd}/u.test(right.text) ? " " : "";
}

const WORD = /\p{L}\p{M}*\p{L}/u;
const ICON_FONT = /^[^,]*(icon|symbols|awesome|glyph)/i; // these draw "home" as a house
const MAY_BE_WORDED = /(attr|var)\(|^(?!url).*".*\p{L}\p{M}*\p{L}.*"|\) "/u;

const ownerOf = (selector) => selector.replace(/::(before|after)/g, ":is(*)");

// Asking for every element's ::before and ::after would slow every reading. So the style
// sheets are searched, once, for the few rules that could give words.
const sheetRules = new WeakMap();
const rootRules = new Map(); // kept for one reading
const wordlessAs = new WeakMap(); // the classes that an element had when it drew no words

function gatherWorded(rules, outer, found) {
  for (const rule of rules) {
    const own = rule.selectorText?.replaceAll("&", `:is(${ownerOf(outer)})`);
    const selector = own ?? outer;
    const content = rule.style?.content;
    if (content && MAY_BE_WORDED.test(content) && selector !== ownerOf(selector))
      found.selectors.push(ownerOf(selector));
    if (rule instanceof CSSImportRule) found.imports.push(rule);
    else if (rule.cssRules?.length) gatherWorded(rule.cssRules, selector, found);
  }
  return found;
}

function addSheet(sheet, all) {
  let known = sheetRules.get(sheet);
  if (!known?.sealed) {
    try {
      const { length } = sheet.cssRules; // which a script changes without any event
      if (known?.length !== length)
        known = gatherWorded(sheet.cssRules, "*", { length, selectors: [], imports: [] });
    } catch {
      known = { sealed: true, selectors: [], imports: [] }; // it is from another origin
    }
    sheetRules.set(sheet, known);
  }
  all.sealed ||= known.sealed;
  all.selectors.push(...known.selectors);
  for (const { styleSheet } of known.imports) if (styleSheet) addSheet(styleSheet, all);
}

function rulesIn(root) {
  if (!rootRules.has(root)) {
    const all = { selectors: [] };
    for (const sheet of [...root.styleSheets, ...root.adoptedStyleSheets]) addSheet(sheet, all);
    const selector = all.selectors.length ? `:is(${all.selectors})` : "";
    rootRules.set(root, { sealed: all.sealed, selector });
  }
  return rootRules.get(root);
}

function drawnOn(element, side) {
  const style = getComputedStyle(element, side);
  const { content } = style;
  if (!content.includes('"')) return null;
  // What follows a slash is for screen readers.
  const tokens = content.match(/[\w-]+\((?:"(?:[^"\\]|\\.)*"|[^")])*\)|"(?:[^"\\]|\\.)*"|\/.*/g);
  const text = tokens
    .filter((token) => token[0] === '"')
    .map((token) => token.slice(1, -1).replace(/\\(?:[\da-f]+ ?|(.))/g, (_, sign) => sign ?? " "))
    .join("");
  if (!WORD.test(text) || ICON_FONT.test(style.fontFamily)) return null;
  const [width, height] = [parseFloat(style.width), parseFloat(style.height)];
  const unseen =
    style.display === "none" ||
    style.visibility !== "visible" ||
    style.opacity === "0" ||
    style.fontSize === "0px" ||
    style.color === "rgba(0, 0, 0, 0)" ||
    style.clip === "rect(0px, 0px, 0px, 0px)" ||
    style.scale === "0" ||
    /^matrix\((0, 0|[^,]+, 0, 0, 0),/.test(style.transform) ||
    (style.overflowX !== "visible" && (width <= 2 || height <= 2)) ||
    [style.left, style.top, style.textIndent].some((offset) => parseFloat(offset) < -900);
  // A copy of the element's own words is an effect, such as a shadow.
  const seen = !unseen && tidy(text) !== tidy(element.textContent);
  return { text, seen, floats: /absolute|fixed/.test(style.position), width, height };
}

const NOT_DRAWN = [];

// The words that show in an element's ::before and in its ::after.
function drawnWords(element) {
  const { selector, sealed } = rulesIn(element.getRootNode());
  const inner = shadowOf(element);
  const classes = sealed && element.getAttribute("class");
  const likely =
    (selector && element.matches(selector)) ||
    (inner && rulesIn(inner).selector.includes(":host")) ||
    (classes && wordlessAs.get(element) !== classes);
  if (!likely) return NOT_DRAWN;
  const drawn = [drawnOn(element, "::before"), drawnOn(element, "::after")];
  if (classes && !drawn.some(Boolean)) wordlessAs.set(element, classes);
  return drawn.map((words) => (words?.seen ? words : null));
}
