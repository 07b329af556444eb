// The sensor's health: a light in the header, and a card on the promise's page.

import { byId, fill, h } from "./dom.js";
import { facts, note } from "./parts.js";
import { number, rounded, second, sentence } from "./words.js";

function condition({ health, running, problems }) {
  if (!health) return ["No sensor", "info"];
  if (!running) return ["Sensor stopped", "medium"];
  return problems.length ? ["Check the sensor", "high"] : ["Live", "well"];
}

export function showLight(text, tone) {
  Object.assign(fill(byId("sensor"), text), { className: `light ${tone}`, hidden: false });
}

export const showSensor = (sensor) => showLight(...condition(sensor));

function unlessEmpty(counts) {
  const some = Object.entries(counts).filter(([, count]) => count > 0);
  return some.length > 0 && some.map(([name, count]) => h("div", `${number(count)} ${name}`));
}

export function sensorAccount(sensor) {
  const { health, problems } = sensor;
  if (!health) return note("No sensor has run on this site. ", h("code", "oddwire watch --site"), " starts one.");
  const [text, tone] = condition(sensor);
  return [
    problems.map((problem) => h("p.card.warning.high", sentence(problem))),
    facts([
      ["State", h(`span.light.${tone}`, text)],
      ["Input", health.source],
      ["Started", second(health.started)],
      ["Last input", health.last_input ? second(health.last_input) : "none yet"],
      ["Traffic's time", health.data_time && second(health.data_time)],
      ["Read", `${number(health.records)} records, ${number(health.flows)} flows`],
      ["Scoring", `${rounded(health.round_seconds)} seconds a round${health.behind ? ", and behind its input" : ""}`],
      ["Lost", unlessEmpty(health.lost) || "nothing"],
      ["Late", health.late > 0 && `${number(health.late)} rows`],
      ["Skipped", unlessEmpty(health.skipped)],
      ["Evicted", unlessEmpty(health.evicted)],
      ["Undelivered", unlessEmpty(health.undelivered)],
      ["Home", health.home_networks.join(", ")],
      ["Learning", health.learning?.replace(/^Learning: /, "")],
    ]),
  ];
}
