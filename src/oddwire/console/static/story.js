// An incident's story, as the queue's preview and its own page both tell it.

import { path } from "./requests.js";
import { campaignPanel } from "./campaigns.js";
import { h } from "./dom.js";
import { panel, seldom } from "./panel.js";
import { badge, bars, button, facts, figure, hostLink, incidentUrl, note, pairsOf, stateChip } from "./parts.js";
import { retract } from "./verdicts.js";
import { bytes, counted, minute, number, period, rounded, titled } from "./words.js";

const PICTURE_SECONDS = 5;
const STANDINGS = {
  withdrawn: "The sensor withdrew this incident: later traffic explained it.",
  allowed: "The allow-list hides this incident.",
};

export const heading = (incident, tag) =>
  h(
    "div.heading",
    h(tag, badge(incident.severity), " ", titled(incident.kind), " ", stateChip(incident)),
    h("span.note", period(incident)),
  );

function ruling(story) {
  const { incident, attack, who, when } = story.verdict;
  const said = `${attack ? "an attack" : "benign"}, said ${who} on ${minute(when)}`;
  if (incident === story.id) return [said, " ", button("Take back", () => retract(story))];
  return ["follows ", h("a", { href: incidentUrl(incident) }, incident), `, which is ${said}`];
}

function comparisons({ findings }) {
  const all = findings.find((finding) => finding.comparisons.length)?.comparisons;
  const compare = ({ name, observed, usual }) => [
    h("p", titled(name)),
    bars(Object.entries({ observed, usual }), name.endsWith("bytes") ? bytes : rounded),
  ];
  return all && [h("h2", "Observed against usual"), all.map(compare)];
}

const evidence = (finding) => h("div.evidence", facts(pairsOf(finding.evidence)));

function account(story) {
  const [lead] = story.findings;
  const end = (address, count) => (address ? hostLink(address) : counted(count, "host"));
  return facts([
    ["Usual here", lead.usual],
    ["Could be", lead.could_be],
    ["How odd", story.how_odd],
    ["Hosts", [end(story.source, story.source_count), " → ", end(story.target, story.target_count)]],
    ["ATT&CK", story.technique],
    ["Incident", `${story.id}, ${counted(story.flow_count, "flow")}`],
    ["Verdict", story.verdict && ruling(story)],
  ]);
}

function details({ findings: [lead, ...others], finding_count }) {
  const untold = finding_count - others.length - 1;
  return [
    lead.evidence.length > 0 && [h("h2", "Evidence"), evidence(lead)],
    others.length > 0 && h("h2", "Also"),
    others.map((finding) => h("details", h("summary", finding.summary), evidence(finding))),
    untold > 0 && note(`And ${number(untold)} more; oddwire history --format json has them all.`),
  ];
}

/** `head` draws the story's top, which differs with where it is shown. */
export function storyPanel(id, head) {
  const pictures = panel(path("incidents", id, "pictures"), (all) => all.map(figure));
  const campaign = campaignPanel(id);
  const story = panel(path("incidents", id), (told) => [
    head(told),
    STANDINGS[told.state] && h("p.card.warning.low", STANDINGS[told.state]),
    h("p.summary", told.summary),
    h("div.telling", account(told), h("div.pictures", pictures.element, comparisons(told)), h("div", details(told))),
    campaign.element,
    h("p.next", h("span.note", "Next"), h("code", told.next_step)),
  ]);
  const drawPictures = seldom(PICTURE_SECONDS, pictures.element, pictures.refresh);
  let pictured;
  async function refresh() {
    await story.refresh();
    const extent = story.data && `${story.data.flow_count} ${story.data.last_seen}`;
    if (extent && (extent !== pictured || !pictures.data)) drawPictures();
    pictured = extent;
    if (story.data) campaign.refresh();
  }
  return { element: story.element, refresh, told: () => story.data };
}
