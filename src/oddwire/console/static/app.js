// Shows the page that the address names, and keeps it up to date.
//
// A page is a `title` and an `element`, with `refresh`, which runs at most `every` so many seconds as the site changes.
// It may have `keys`, `reveal` for an incident whose verdict is undone, and `onSensor`.

import { forgetToken, get, hasToken, keepToken } from "./requests.js";
import { campaignsPage } from "./campaigns.js";
import { byId, fill, printable } from "./dom.js";
import { hostPage } from "./host.js";
import { incidentPage } from "./incident.js";
import { listenForKeys, showKeys } from "./keys.js";
import { labelPage } from "./label.js";
import { lockedPage } from "./locked.js";
import { empty, incidentUrl } from "./parts.js";
import { promisePage } from "./promise.js";
import { queuePage } from "./queue.js";
import { showLight, showSensor } from "./sensor.js";
import { triage, undo } from "./verdicts.js";

const PAGES = new Map(
  Object.entries({
    queue: queuePage,
    incidents: incidentPage,
    campaigns: campaignsPage,
    hosts: hostPage,
    label: labelPage,
    promise: promisePage,
  }),
);
const [POLL_MS, SENSOR_MS, PATIENCE_MS] = [300, 2000, 10_000];

let page;
let version = null;
let refreshed = { version, at: 0 };
let sensorAt = -Infinity;

function refresh() {
  refreshed = { version, at: performance.now() };
  page.refresh?.();
}

function show(next) {
  page = next;
  document.title = printable(`${page.title} · Oddwire`);
  document.body.classList.toggle("is-locked", Boolean(page.isLocked));
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  fill(byId("main"), page.element).focus({ preventScroll: true });
  scrollTo(0, 0);
  refresh();
}

function unlock(token) {
  keepToken(token);
  route();
}

function route() {
  if (location.hash.startsWith("#token=")) {
    keepToken(location.hash.slice("#token=".length));
    history.replaceState(null, "", "#/queue");
  }
  if (!hasToken()) return show(lockedPage(false, unlock));
  const [, name, subject, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)/);
  const section = name || "queue";
  for (const link of byId("sections").children) link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  const makePage = PAGES.get(section) ?? (() => ({ title: "Not found", element: empty("There is no such page") }));
  show(makePage(subject.replaceAll(/%3A/gi, ":"), new URLSearchParams(query)));
}

async function poll() {
  const patience = AbortSignal.timeout(PATIENCE_MS);
  ({ version } = await get("version", patience));
  const isDue = version !== refreshed.version && performance.now() - refreshed.at >= 1000 * page.every;
  if (isDue || !byId("offline").hidden) refresh();
  byId("offline").hidden = true;
  if (performance.now() - sensorAt < SENSOR_MS) return;
  const sensor = await get("sensor", patience);
  sensorAt = performance.now();
  showSensor(sensor);
  page.onSensor?.(sensor);
}

function lose(error) {
  const isRefused = error.status === 401;
  [byId("offline").hidden, sensorAt] = [isRefused, -Infinity];
  if (!isRefused) return showLight("Offline", "high");
  forgetToken();
  show(lockedPage(true, unlock));
}

function search() {
  if (!byId("search")) {
    history.pushState(null, "", "#/queue");
    route();
  }
  byId("search").focus();
  byId("search").select();
}

addEventListener("hashchange", route);
listenForKeys(() => (page.isLocked ? {} : { u: undo, "/": search, "?": showKeys, ...page.keys?.() }));
triage.addEventListener("written", refresh);
triage.addEventListener("undoing", ({ detail: { id } }) => page.reveal?.(id) || location.assign(incidentUrl(id)));
route();
while (true) {
  if (hasToken()) await poll().catch(lose);
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
