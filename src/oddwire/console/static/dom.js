// Builds the page. A string only ever becomes a text node, so nothing in the traffic can become markup.

const UNPRINTABLE = /(?! )[\p{C}\p{Z}]/gu;

/** Spell out the characters that hide or reorder text, as the terminal and the report do. */
export function printable(text) {
  return String(text).replace(UNPRINTABLE, (character) => {
    const code = character.codePointAt(0);
    const [letter, digits] = code < 0x100 ? ["x", 2] : code < 0x10000 ? ["u", 4] : ["U", 8];
    return { 9: "\\t", 10: "\\n", 13: "\\r" }[code] ?? `\\${letter}${code.toString(16).padStart(digits, "0")}`;
  });
}

const isAbsent = (value) => value === null || value === undefined || value === false;

/** Replace an element's children. Lists are flattened, and what is absent is left out. */
export function fill(element, ...children) {
  const present = children.flat(Infinity).filter((child) => !isAbsent(child));
  element.replaceChildren(...present.map((child) => (child instanceof Node ? child : printable(child))));
  return element;
}

/** Make an element, as in `h("p.note", {title: "optional"}, "text")`. A function among the attributes is a listener. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (!isAbsent(value)) element.setAttribute(name, printable(value));
  }
  return fill(element, children);
}

const drawn = new WeakMap();

/** Show new data, and keep the reader's place: the focus, what is unfolded, and how far it is scrolled. */
export function redraw(element, data, draw) {
  const text = JSON.stringify(data);
  if (drawn.get(element) === text) return;
  drawn.set(element, text);
  const places = () => [...element.querySelectorAll("details, summary, .scroll")];
  const before = places().map((old) => [old.open, old.scrollLeft, old.scrollTop, old === document.activeElement]);
  fill(element, draw(data));
  const after = places();
  before.slice(0, after.length).forEach(([open, scrollLeft, scrollTop, hadFocus], place) => {
    Object.assign(after[place], { open, scrollLeft, scrollTop });
    if (hadFocus) after[place].focus({ preventScroll: true });
  });
}

export const byId = (id) => document.getElementById(id);
