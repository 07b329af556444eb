// The incidents that are most worth a verdict.

import { get, path } from "./requests.js";
import { h } from "./dom.js";
import { listing } from "./listing.js";
import { empty, pageTitle } from "./parts.js";

export function labelPage() {
  let round = [];
  const asItIsNow = async ({ id, reason }) => ({ ...(await get(path("incidents", id))), id, reason });

  /** Each verdict would change the choice, so one round is finished before the next is asked for. */
  async function load() {
    let incidents = (await Promise.all(round.map(asItIsNow))).filter(({ state }) => state === "open");
    if (!incidents.length)
      incidents = round = (await get("proposals")).map(({ incident, reason }) => ({ ...incident, reason }));
    return { incidents, isWhole: false };
  }
  const results = listing(load, () => empty("Nothing is worth a label", "Every incident is settled or allowed."));
  const title = pageTitle(
    "Worth a label",
    "A verdict on these teaches the most. Incidents that are alike count once, and follow it.",
  );
  return { ...results, title: "Worth a label", element: h("div", title, results.element), every: 10 };
}
