// Keeps a worklist filled from the API, through changes of filter, errors and lost connections.

import { oneAtATime } from "./requests.js";
import { fill, h } from "./dom.js";
import { failure, loading } from "./parts.js";
import { lastList, worklist } from "./worklist.js";

/** `load` returns what a worklist's `update` takes. */
export function listing(load, whenEmpty) {
  const element = h("div.panel", loading());
  let list = null;

  const refresh = oneAtATime(async () => {
    const asked = location.hash;
    try {
      const answer = await load();
      if (asked !== location.hash || !element.isConnected) return;
      if (!list) fill(element, (list = worklist(whenEmpty())).element);
      list.update(answer);
    } catch (error) {
      if (list && error.status === 0) return;
      list = null;
      fill(element, failure(error, refresh));
    }
  });

  /** Until the answer comes there is no list, so no key can hit a row of the old one. */
  function restart() {
    list = lastList.url = null;
    refresh();
  }

  return { element, refresh, restart, keys: () => list?.keys, reveal: (id) => list?.reveal(id) };
}
