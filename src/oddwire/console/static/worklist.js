// A list of incidents to work through, with the selected one's story beside it where there is room.

import { byId, fill, h, redraw } from "./dom.js";
import { Lineup } from "./lineup.js";
import { badge, empty, incidentUrl, key, stateChip } from "./parts.js";
import { heading, storyPanel } from "./story.js";
import { verdictControls } from "./verdicts.js";
import { briefly, counted, period, sentence, titled } from "./words.js";

const WIDE = matchMedia("(min-width: 62rem)"); // as in console.css
const SKIMMING_MS = 80; // a row that is passed faster than this is not loaded

/** The list that was shown last. An incident's page steps through it, and going back finds it as it was. */
export const lastList = { url: "#/queue", lineup: new Lineup() };

export const rowContent = ({ incident, isNew, gone }) => [
  h(
    "span.top",
    badge(incident.severity),
    h("b", titled(incident.kind)),
    gone ? h("span.chip", "Left this list") : stateChip(incident),
    isNew && h("span.chip.new", "New"),
    h("span.note", { title: period(incident) }, briefly(incident.last_seen)),
  ),
  h("span.address", incident.parties),
  incident.reason ? h("span.gist.reason", sentence(incident.reason)) : h("span.gist", incident.summary),
];

/** `whenEmpty` takes the place of no rows. */
export function worklist(whenEmpty) {
  if (lastList.url !== location.hash) Object.assign(lastList, { url: location.hash, lineup: new Lineup() });
  const { lineup } = lastList;
  const [list, preview, links] = [h("div.rows", { role: "group", "aria-label": "Incidents" }), h("div"), new Map()];
  const controls = verdictControls(() => lineup.current, advance);
  const open = h("a.button", "Open", key("↵"));
  const actions = h("div.actions", controls.buttons, open);
  const [below, nothing] = [h("div.below"), h("div.card", whenEmpty)];
  const aside = h("aside.card.incident", { "aria-label": "Selected incident" }, actions, preview);
  const both = h("div.worklist", h("div.card.list", list, below), aside);
  let [story, previewed] = [null, undefined];

  const refreshStory = () => WIDE.matches && story?.element.isConnected && story.refresh();
  WIDE.onchange = refreshStory;

  function linkTo(id) {
    const click = (event) => {
      const previews = WIDE.matches && event.detail === 1 && !(event.ctrlKey || event.metaKey || event.shiftKey);
      if (previews) event.preventDefault();
      select(id);
    };
    // What has the focus is what a key acts on, also for someone who moves by Tab.
    const focus = ({ target }) => target.matches(":focus-visible") && lineup.selected !== id && select(id);
    return h("a.entry", { href: incidentUrl(id), click, focus });
  }

  function drawRows() {
    const { rows } = lineup;
    const shown = new Set(rows.map(({ incident }) => incident.id));
    for (const [id, link] of links) if (!shown.has(id) && links.delete(id)) link.remove();
    rows.forEach((row, place) => {
      const { id } = row.incident;
      if (!links.has(id)) list.insertBefore(links.set(id, linkTo(id)).get(id), list.children[place] ?? null);
      redraw(links.get(id), row, rowContent);
      links.get(id).ariaCurrent = id === lineup.selected;
      links.get(id).tabIndex = id === (lineup.selected ?? rows[0].incident.id) ? 0 : -1;
    });
    [both.hidden, nothing.hidden] = [rows.length === 0, rows.length > 0];
  }

  function drawPreview() {
    const id = (previewed = lineup.selected);
    const own = (story = id && storyPanel(id, (told) => heading(told, "h2")));
    actions.hidden = !id;
    fill(preview, own?.element ?? empty("Nothing is selected", "Press j, or click an incident."));
    if (id) open.href = incidentUrl(id);
    setTimeout(() => own === story && refreshStory(), SKIMMING_MS);
  }

  function select(id) {
    lineup.select(id);
    drawRows();
    if (id !== previewed) drawPreview();
    links.get(id)?.focus({ preventScroll: true });
    links.get(id)?.scrollIntoView({ block: "nearest" });
  }

  const step = (by) => select(lineup.beside(by) ?? lineup.selected);

  /** After a verdict on the last row nothing is selected, so that one key too many does no harm. */
  function advance() {
    select(lineup.beside(1) ?? null);
  }

  function update({ incidents, isWhole, footer }) {
    const news = lineup.update(incidents, isWhole);
    redraw(below, footer?.[0].textContent ?? "", () => footer);
    if (news.length) fill(byId("spoken"), `${counted(news.length, "new incident")}. ${news[0].summary}`);
    drawRows();
    if (previewed !== undefined) return refreshStory();
    drawPreview();
    links.get(lineup.selected)?.scrollIntoView({ block: "nearest" });
  }

  return {
    element: h("div", both, nothing),
    update,
    reveal(id) {
      if (lineup.has(id)) select(id);
      return lineup.has(id);
    },
    keys: { ...controls.keys, j: () => step(1), k: () => step(-1), Enter: () => lineup.current && open.click() },
  };
}
