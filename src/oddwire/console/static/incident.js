// One incident in full.

import { path } from "./requests.js";
import { h } from "./dom.js";
import { panel } from "./panel.js";
import { button, card, hostLink, incidentUrl, key, note, table } from "./parts.js";
import { heading, storyPanel } from "./story.js";
import { verdictControls } from "./verdicts.js";
import { bytes, number, protocol, second, titled } from "./words.js";
import { lastList } from "./worklist.js";

const FLOW_COLUMNS = [
  ["Start", (flow) => second(flow.start)],
  ["Source", (flow) => hostLink(flow.src_ip)],
  ["Target", (flow) => hostLink(flow.dst_ip)],
  ["Port", (flow) => [flow.dst_port !== null && `${flow.dst_port}/`, protocol(flow.proto)]],
  ["Service", (flow) => flow.service ?? "–"],
  ["State", (flow) => flow.state ?? "–"],
  ["Seconds", (flow) => (flow.end ? ((new Date(flow.end) - new Date(flow.start)) / 1000).toFixed(2) : "–"), true],
  ["Sent", (flow) => bytes(flow.src_bytes), true],
  ["Received", (flow) => bytes(flow.dst_bytes), true],
];

const flowTable = ({ flows, more }) =>
  flows.length
    ? [
        table("Flows", FLOW_COLUMNS, flows),
        more && note(`The first ${number(flows.length)}; the next step writes them all.`),
      ]
    : note("The site's flow history holds none of this incident's flows. A sensor adds each some minutes after it ends.");

export function incidentPage(id) {
  const { lineup, url } = lastList;
  if (lineup.has(id)) lineup.select(id);
  const story = storyPanel(id, (told) => {
    if (element.isConnected) document.title = `${titled(told.kind)} · Oddwire`;
    return [heading(told, "h1"), h("p.address.parties", told.parties)];
  });
  const flows = panel(path("incidents", id, "flows"), flowTable);
  const controls = verdictControls(story.told, () => {});
  const beside = (step) => lineup.has(id) && lineup.beside(step);
  const go = (step) => () => beside(step) && location.replace(incidentUrl(beside(step)));
  const stepper = (label, step, shortcut) =>
    Object.assign(button(label, go(step), shortcut), { disabled: !beside(step) });
  const back = h("a.button", { href: url ?? "#/queue" }, "← List", key("Esc"));
  const steps = h("div.actions", back, stepper("Previous", -1, "k"), stepper("Next", 1, "j"));
  const [verdicts, flowCard] = [h("div.actions", controls.buttons), card("Flows", flows.element)];
  const element = h(
    "div.stack",
    h("div.toolbar", steps, verdicts),
    h("article.card.incident.whole", story.element),
    flowCard,
  );

  return {
    title: "Incident",
    element,
    every: 1,
    async refresh() {
      await story.refresh();
      verdicts.hidden = flowCard.hidden = !story.told();
      if (story.told()) await flows.refresh();
    },
    keys: () => ({ ...controls.keys, j: go(1), k: go(-1), Escape: () => back.click() }),
  };
}
