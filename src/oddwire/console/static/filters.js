// The queue's filters. They live in the address, so that links and the back button keep them.

import { fill, h } from "./dom.js";
import { button, key } from "./parts.js";
import { number, titled } from "./words.js";

const TYPING_MS = 200;
const SEVERITIES = ["high", "medium", "low", "info"];
const STATES = ["open", "attack", "benign", "allowed"];
const DEFAULTS = { state: "open", order: "urgent" };

const group = (selector, label, members) => h(selector, { role: "group", "aria-label": label }, members);
const option = (value, label) => h("option", { value }, label);

function searchField(text, search) {
  let typing;
  function apply() {
    clearTimeout(typing);
    if (field.isConnected && field.value.trim() !== text) search((text = field.value.trim()));
  }
  const field = h("input", {
    id: "search",
    type: "search",
    value: text,
    autocomplete: "off",
    maxlength: 200,
    placeholder: "Search addresses, names and ids",
    "aria-label": "Search",
    input() {
      clearTimeout(typing);
      typing = setTimeout(apply, TYPING_MS);
    },
    keydown(event) {
      if (event.key !== "Enter" && event.key !== "Escape") return;
      event.preventDefault();
      apply();
      field.blur();
    },
  });
  return h("div.search", field, key("/"));
}

export function filters(query, changed) {
  const value = (name) => query.get(name) ?? DEFAULTS[name] ?? "";

  /** Typing replaces the address, and any other change adds one. */
  function set(name, ...values) {
    for (const old of [name, "offset"]) query.delete(old);
    for (const one of values) if (one && one !== DEFAULTS[name]) query.append(name, one);
    history[name === "text" ? "replaceState" : "pushState"](null, "", `#/queue${query.size ? "?" : ""}${query}`);
    changed();
  }

  const isChosen = (severity) => query.getAll("severity").includes(severity);
  const toggle = (severity) => set("severity", ...SEVERITIES.filter((one) => isChosen(one) !== (one === severity)));
  const choice = (name, ...options) =>
    h("select", { "aria-label": titled(name), change: ({ target }) => set(name, target.value) }, options);

  const tiles = SEVERITIES.map((name) => h("button.card", { click: () => toggle(name) }, h("b", "–"), name));
  const tabs = STATES.map((name) => button(titled(name), () => set("state", name)));
  const kinds = choice("kind", option("", "All kinds"));
  const order = choice("order", option("urgent", "Most urgent first"), option("latest", "Latest first"));
  const search = searchField(value("text"), (text) => set("text", text));
  order.value = value("order");

  function showCounts({ severity, state, kind }) {
    SEVERITIES.forEach((name, place) => {
      fill(tiles[place], h("b", number(severity[name] ?? 0)), name).classList.toggle(name, severity[name] > 0);
      tiles[place].ariaPressed = isChosen(name);
    });
    STATES.forEach((name, place) => {
      fill(tabs[place], titled(name), h("small", number(state[name] ?? 0))).ariaPressed = value("state") === name;
    });
    if (kinds === document.activeElement) return; // it may be open
    const names = [...new Set([...Object.keys(kind), value("kind")])].filter(Boolean).sort();
    fill(
      kinds,
      option("", "All kinds"),
      names.map((name) => option(name, titled(name))),
    ).value = value("kind");
  }

  const row = h("div.filters", group("div.tabs", "State", tabs), search, kinds, order);
  return { value, set, showCounts, tiles: group("div.counts", "Severity", tiles), row };
}
