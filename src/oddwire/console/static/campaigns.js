// Campaigns: all of them on their page, and an incident's own within its story.

import { path } from "./requests.js";
import { h } from "./dom.js";
import { panel } from "./panel.js";
import { badge, empty, incidentUrl, note, pageTitle } from "./parts.js";
import { counted, number, period, titled } from "./words.js";

const PAGE = 20;

function thread({ steps, step_count }, current) {
  const item = (step) =>
    h(
      `li.${step.severity}`,
      { "aria-current": step.id.startsWith(current) && "step" },
      h("span.number", step.number),
      h(
        "div",
        h("p", h("a", { href: incidentUrl(step.id) }, titled(step.kind)), " ", h("span.note", period(step))),
        h("p", step.summary),
        step.reasons.map((reason) => note(`↳ ${reason}`)),
      ),
    );
  return [
    h("ol.thread", steps.map(item)),
    step_count > steps.length && note(`${steps.length} of ${number(step_count)} steps. Each shows those around it.`),
  ];
}

export function campaignPanel(id) {
  const draw = (campaign) => campaign && [h("h2", "Campaign"), h("p", campaign.summary), thread(campaign, id)];
  const own = panel(path("incidents", id, "campaign"), draw);
  own.element.classList.add("within");
  return own;
}

const card = (campaign) =>
  h(
    "section.card.campaign",
    h("div.heading", h("h2", badge(campaign.severity), " ", campaign.summary), h("span.note", period(campaign))),
    thread(campaign, null),
  );

export function campaignsPage(_, query) {
  const first = Math.max(Number.parseInt(query.get("offset")) || 0, 0);
  const turn = (label, offset) => h("a.button", { href: `#/campaigns?offset=${Math.max(offset, 0)}` }, label);
  const { element, refresh } = panel(`campaigns?offset=${first}&limit=${PAGE}`, ({ campaigns, total }) =>
    h(
      "div.stack",
      pageTitle(
        total ? counted(total, "campaign") : "No campaigns",
        "Alerts that share an actor, a victim turned actor, a rare fingerprint or a payload, in time order.",
      ),
      total ? campaigns.map(card) : h("div.card", empty("No two alerts are linked")),
      h("div.actions", first > 0 && turn("Previous", first - PAGE), first + PAGE < total && turn("Next", first + PAGE)),
    ),
  );
  return { title: "Campaigns", element, refresh, every: 2 };
}
