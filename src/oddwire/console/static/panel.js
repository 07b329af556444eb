// A part of a page that loads by itself.

import { get, oneAtATime } from "./requests.js";
import { h, redraw } from "./dom.js";
import { failure, loading } from "./parts.js";

/** Show what `draw` makes of an API route. What is shown stays while the connection is lost. */
export function panel(route, draw) {
  const element = h("div.panel", loading());
  const self = { element, data: null };
  self.refresh = oneAtATime(async () => {
    try {
      self.data = await get(route);
      redraw(element, self.data, draw);
    } catch (error) {
      if (self.data && error.status === 0) return;
      self.data = null;
      redraw(element, error.message, () => failure(error, self.refresh));
    }
  });
  return self;
}

/** Spare the server what is dear to make and slow to change: run at once, then at most once in so many seconds. */
export function seldom(seconds, element, run) {
  let [last, timer] = [-Infinity, null];
  const now = () => {
    [last, timer] = [performance.now(), null];
    if (element.isConnected) run();
  };
  return () => (timer ??= setTimeout(now, Math.max(last + 1000 * seconds - performance.now(), 0)));
}
