// The pieces that several pages share.

import { path } from "./requests.js";
import { h } from "./dom.js";
import { sentence, titled } from "./words.js";

const ADDRESS = /^(\d+(\.\d+){3}|[\da-f]*:[\da-f]*:[\da-f:.]*)$/i;

export const incidentUrl = (id) => `#/${path("incidents", id)}`;
export const hostUrl = (address) => `#/${path("hosts", address)}`;

/** Only an address becomes a link, and only to its page here. */
export const hostLink = (address) =>
  ADDRESS.test(address) ? h("a.address", { href: hostUrl(address) }, address) : h("span.address", address ?? "–");

export const badge = (severity) => h(`b.badge.${severity}`, severity);
export const stateChip = ({ state }) => state !== "open" && h(`span.chip.${state}`, titled(state));
export const key = (name) => h("kbd", { "aria-hidden": true }, name);
export const button = (label, click, shortcut) =>
  h("button", { type: "button", click, "aria-keyshortcuts": shortcut }, label, shortcut && key(shortcut));

/** Labels and their values. A pair with no value is left out. */
export const facts = (pairs) =>
  h(
    "dl",
    pairs.filter(([, value]) => value).map(([label, value]) => [h("dt", label), h("dd", value)]),
  );
export const pairsOf = (lines) => lines.map(({ label, text }) => [label, text]);

export const card = (title, ...content) => h("section.card", h("h2", title), content);
export const note = (...text) => h("p.note", text);
export const pageTitle = (title, ...lede) => h("div.title", h("h1", title), h("p.lede", lede));
export const tile = (value, label, tone = "plain") => h(`li.card.${tone}`, h("b", value), label);
export const figure = ({ title, url }) => h("figure", h("figcaption", title), h("img", { src: url, alt: title }));

export const empty = (title, ...text) =>
  h(
    "div.empty",
    h("h2", title),
    text.map((line) => h("p", line)),
  );
export const loading = () => h("div.loading", { role: "img", "aria-label": "Loading" }, h("i"), h("i"), h("i"));
export const failure = (error, retry) =>
  empty(error.status === 404 ? "Not found" : "That did not load", sentence(error.message), button("Try again", retry));

/** Each column is its heading, the function that gives a row's cell, and whether that is a quantity. */
export function table(label, columns, rows) {
  const align = (isQuantity) => ({ class: isQuantity ? "quantity" : null });
  const head = columns.map(([name, , isQuantity]) => h("th", { scope: "col", ...align(isQuantity) }, name));
  const cells = (row) => columns.map(([, cell, isQuantity]) => h("td", align(isQuantity), cell(row)));
  const whole = h(
    "table",
    h("thead", h("tr", head)),
    h(
      "tbody",
      rows.map((row) => h("tr", cells(row))),
    ),
  );
  return h("div.scroll", { tabindex: 0, role: "region", "aria-label": label }, whole);
}

/** A bar that fills a share of its width. */
export function bar(share) {
  const filled = h("i");
  filled.style.width = `${100 * Math.min(Math.max(share, 0) || 0, 1)}%`;
  return h("span.gauge", { "aria-hidden": true }, filled);
}

/** Labelled amounts on one scale. The first is what was observed, and the others are what it is held against. */
export function bars(pairs, write) {
  const most = Math.max(...pairs.map(([, amount]) => amount));
  return h(
    "div.bars",
    pairs.map(([label, amount]) => [h("span.note", label), bar(amount / most), h("span", write(amount))]),
  );
}
