// One address: its traffic over time, its incidents, and who talked to it.

import { path } from "./requests.js";
import { h } from "./dom.js";
import { panel } from "./panel.js";
import { bar, card, figure, hostLink, incidentUrl, note, pageTitle, table, tile } from "./parts.js";
import { bytes, counted, minute, number } from "./words.js";
import { rowContent } from "./worklist.js";

const NO_FLOWS = "The site's flow history holds nothing of this address.";

function peerTable({ peers, peer_count }) {
  const most = Math.max(...peers.map((peer) => peer.flows));
  const columns = [
    ["Peer", (peer) => hostLink(peer.address)],
    ["Flows", (peer) => h("span.measured", bar(peer.flows / most), number(peer.flows))],
    ["Sent to it", (peer) => bytes(peer.sent), true],
    ["Received", (peer) => bytes(peer.received), true],
    ["First", (peer) => minute(peer.first_seen), true],
    ["Last", (peer) => minute(peer.last_seen), true],
  ];
  const cut = peer_count > peers.length && `The busiest ${number(peers.length)} of ${number(peer_count)}. `;
  return [note(cut, "Open a peer to see who else talked to it."), table("Peers", columns, peers)];
}

function incidentList({ address, incidents, incident_count }) {
  const all = h("a", { href: `#/queue?${new URLSearchParams({ host: address })}` }, "See the open ones in the queue");
  const rows = incidents.map((incident) => h("a.entry", { href: incidentUrl(incident.id) }, rowContent({ incident })));
  return [
    h("div.rows", rows),
    incident_count > incidents.length && note(`Of ${counted(incident_count, "incident")}. `, all),
  ];
}

const countTile = (count, noun) => tile(number(count), count === 1 ? noun : `${noun}s`);

export function hostPage(address) {
  const pictures = panel(path("hosts", address, "pictures"), (all) => h("div.row.halves", all.map(figure)));
  const host = panel(path("hosts", address), (seen) => {
    const total = (name) => seen.timeline.reduce((sum, hour) => sum + hour[name], 0);
    const tiles = [
      countTile(seen.peer_count, "peer"),
      countTile(total("flows"), "flow"),
      tile(bytes(total("sent")), "sent"),
      tile(bytes(total("received")), "received"),
    ];
    return h(
      "div.stack",
      h(
        "div.verdict",
        pageTitle(seen.address, seen.at_home ? "A host at home" : "A host outside"),
        h("ul.counts.wide", tiles),
      ),
      card("Timeline", seen.timeline.length ? pictures.element : note(NO_FLOWS)),
      card("Incidents", seen.incidents.length ? incidentList(seen) : note("It has no part in any incident.")),
      card("Who talked to this", seen.peers.length ? peerTable(seen) : note(NO_FLOWS)),
    );
  });
  async function refresh() {
    await host.refresh();
    if (host.data?.timeline.length) await pictures.refresh();
  }
  return { title: address, element: host.element, refresh, every: 10 };
}
