// The promise: the budget against the alerts that came, and all that could undermine it.

import { h, redraw } from "./dom.js";
import { panel } from "./panel.js";
import { bars, card, facts, note, pageTitle, pairsOf, tile } from "./parts.js";
import { sensorAccount } from "./sensor.js";
import { rounded } from "./words.js";

const isInForce = (promise) => Object.values(promise.support).some((support) => support !== "unsupported");

function standing(promise) {
  if (!promise)
    return ["No promise yet", "Until the site has a baseline, each detector's default decides what alerts."];
  if (!isInForce(promise))
    return ["Still learning", "Too little is learnt for this budget, so the detectors' defaults decide."];
  if (!promise.scanned_days) return ["A promise, not yet tried", "No traffic has been judged with the baseline."];
  if (promise.alerts > promise.likely_alerts[1])
    return ["More alerts than the budget explains", "Either there are attacks among them, or the traffic has changed."];
  return ["The promise holds so far", "There were no more alerts than chance gives at this budget."];
}

function tiles(promise) {
  const isOver = promise.alerts > promise.likely_alerts[1];
  return h(
    "ul.counts.wide",
    tile(rounded(promise.false_alarms_per_day), "budget a day"),
    isInForce(promise) &&
      promise.scanned_days > 0 &&
      tile(rounded(promise.alerts / promise.scanned_days), "alerts a day", isOver ? "high" : "well"),
    tile(rounded(promise.learnt_days), "days learnt"),
  );
}

function budgetBars({ alerts, likely_alerts: [, mostLikely], false_alarms_per_day, scanned_days }) {
  const counts = { Observed: alerts, "The budget": false_alarms_per_day * scanned_days, "Chance, up to": mostLikely };
  return h("div.budget", bars(Object.entries(counts), rounded));
}

function drift({ drift, status }) {
  if (drift.length) return facts(pairsOf(drift));
  return note(
    status.promise
      ? "No lasting change from the baseline has been noticed."
      : "It is measured once there is a baseline.",
  );
}

function blindSpots({ blind_spots, sensor }) {
  if (blind_spots.length)
    return [
      note("This site's input cannot show"),
      h(
        "ul",
        blind_spots.map((spot) => h("li", spot)),
      ),
    ];
  return note(
    sensor.health
      ? "None known: each detector has a table that it needs."
      : "Unknown: a sensor tells them, as does each scan.",
  );
}

export function promisePage() {
  const health = h("div");
  const onSensor = (sensor) => redraw(health, sensor, sensorAccount);
  const { element, refresh } = panel("promise", (whole) => {
    const { promise } = whole.status;
    onSensor(whole.sensor);
    const isTried = promise && isInForce(promise) && promise.scanned_days > 0;
    const budget = card("False alarms", isTried && budgetBars(promise), facts(pairsOf(whole.lines)));
    return h(
      "div.stack",
      h("div.verdict", pageTitle(...standing(promise)), promise && tiles(promise)),
      h(
        "div.split",
        h("div.stack", budget, card("Drift", drift(whole))),
        h("div.stack", card("Sensor", health), card("Blind spots", blindSpots(whole))),
      ),
    );
  });
  return { title: "Promise", element, refresh, onSensor, every: 10 };
}
