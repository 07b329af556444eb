// The queue: the incidents that pass the filters, kept up to date.

import { fill, h } from "./dom.js";
import { filters } from "./filters.js";
import { listing } from "./listing.js";
import { button, empty, note } from "./parts.js";
import { get } from "./requests.js";
import { counted, number } from "./words.js";

const [PAGE, MOST_ARRIVALS] = [100, 20];
const ALERTS = ["high", "medium"];

export function queuePage(_, query) {
  const [title, lede, results] = [h("h1", "Queue"), h("p.lede", "Loading…"), listing(load, whenEmpty)];
  let newest;
  const filter = filters(query, () => {
    newest = undefined;
    results.restart();
  });

  const isFiltered = () => [...query.keys()].some((name) => name !== "order" && name !== "offset");

  function ask(changes, severities = []) {
    const wanted = new URLSearchParams(query);
    for (const pair of Object.entries({ state: filter.value("state"), ...changes })) wanted.set(...pair);
    if (!query.has("severity")) for (const severity of severities) wanted.append("severity", severity);
    return get(`incidents?${wanted}`);
  }

  /** In a long queue a new alert may rank beyond this page, and must still be seen. */
  async function arrivals() {
    const { incidents } = await ask({ order: "latest", offset: 0, limit: MOST_ARRIVALS }, ALERTS);
    newest ??= new Date(incidents[0]?.last_seen ?? 0);
    return incidents.filter((incident) => new Date(incident.last_seen) > newest);
  }

  function showTotals({ total, counts }) {
    const alerts = ALERTS.reduce((sum, name) => sum + (counts.severity[name] ?? 0), 0);
    const noun = isFiltered() ? "matching alert" : "open alert";
    fill(title, alerts ? counted(alerts, noun) : `No ${noun}s`);
    fill(lede, `${counted(total, "incident")} in this list`, query.has("host") && `, all of ${query.get("host")}`);
    if (title.isConnected) document.title = `${title.textContent} · Oddwire`;
    filter.showCounts(counts);
  }

  function pager({ total, incidents }) {
    const first = Number(filter.value("offset"));
    const last = first + incidents.length;
    return [
      note(`${number(first + 1)} to ${number(last)} of ${number(total)}`),
      first > 0 && button("Previous", () => filter.set("offset", Math.max(first - PAGE, 0))),
      last < total && button("Next", () => filter.set("offset", last)),
    ];
  }

  async function load() {
    const queue = await ask({ limit: PAGE });
    showTotals(queue);
    if (queue.total === queue.incidents.length) return { incidents: queue.incidents, isWhole: true };
    return { incidents: [...(await arrivals()), ...queue.incidents], isWhole: false, footer: pager(queue) };
  }

  function whenEmpty() {
    if (isFiltered()) return empty("No incident matches", h("a.button", { href: "#/queue" }, "Clear the filters"));
    const [watch, scan] = [h("code", "oddwire watch"), h("code", "oddwire scan --site")];
    return empty("Nothing needs you", ["Incidents appear here as ", watch, " or ", scan, " finds them."]);
  }

  const top = h("div.verdict", h("div.title", title, lede), filter.tiles);
  return { ...results, title: "Queue", element: h("div", top, filter.row, results.element), every: 0 };
}
