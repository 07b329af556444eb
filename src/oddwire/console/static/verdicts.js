// Benign, attack and allow, and their undoing.

import { path, send } from "./requests.js";
import { byId, fill, h } from "./dom.js";
import { button } from "./parts.js";
import { counted, sentence, titled } from "./words.js";

const TOAST_SECONDS = 8;
const done = [];
let writes = Promise.resolve();
let fading;

/** Tells of "written" when the site has changed, and of "undoing" with the incident as its detail. */
export const triage = new EventTarget();

const named = (incident) => `${titled(incident.kind)}, ${incident.parties}`;

function toast(text, ...action) {
  clearTimeout(fading);
  fill(byId("toast"), h("div.card", h("span", text), action));
  fading = setTimeout(() => fill(byId("toast")), 1000 * TOAST_SECONDS);
}

/** A failure stays until it is dismissed, whatever succeeds after it. */
function failed(what, error) {
  const message = h("div.card.warning.high", h("span", `${what}. ${sentence(error.message)}`));
  message.append(button("Dismiss", () => message.remove()));
  byId("failures").append(message);
}

/** Keys may come faster than answers, so the writes go one by one, in order. */
function write(request, what) {
  writes = writes.then(request).catch((error) => failed(what, error));
  writes.then(() => triage.dispatchEvent(new Event("written")));
}

/** `request` does the deed, and returns the words for it and the way back. */
function perform(incident, request) {
  const deed = { incident };
  done.push(deed);
  write(
    async () => {
      [deed.words, deed.revert] = await request();
      toast(`${deed.words}: ${named(incident)}`, button("Undo", undo, "u"));
    },
    `Not saved: ${named(incident)}`,
  );
}

function judge(incident, verdict) {
  const route = path("incidents", incident.id, "verdict");
  perform(incident, async () => {
    await send("PUT", route, { verdict });
    return [`Marked ${verdict}`, () => send("DELETE", route)];
  });
}

export function undo() {
  const deed = done.pop();
  if (!deed) return toast("Nothing to undo.");
  triage.dispatchEvent(new CustomEvent("undoing", { detail: deed.incident }));
  write(
    async () => {
      if (!deed.revert) return toast("That was not saved, so there is nothing to undo.");
      await deed.revert();
      toast(`Undone: ${named(deed.incident)}`);
    },
    `Not undone: ${named(deed.incident)}`,
  );
}

/** Take back a verdict of any age. */
export function retract(incident) {
  const route = path("incidents", incident.id, "verdict");
  perform(incident, async () => {
    await send("DELETE", route);
    const verdict = incident.verdict.attack ? "attack" : "benign";
    return ["Verdict taken back", () => send("PUT", route, { verdict })];
  });
}

const scopeOf = ({ reason, expires, ...scope }) =>
  Object.entries(scope)
    .filter(([, value]) => value !== null)
    .map((pair) => pair.join(" "))
    .join(", ");

/** An allowance hides future traffic too, so its scope is shown first, and it needs a reason. */
function allow(incident, then) {
  const [route, form, scope] = [path("incidents", incident.id, "allow"), byId("allow-form"), h("ul")];
  form.reset();
  fill(byId("allow-scope"), scope);
  byId("allow").showModal();
  send("POST", route, { reason: "a trial", dry_run: true }).then(
    ({ entries }) =>
      fill(
        scope,
        entries.map((entry) => h("li", h("code", scopeOf(entry)))),
      ),
    (error) => fill(scope, h("li", sentence(error.message))),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    byId("allow").close();
    const wish = { reason: byId("allow-reason").value, expires: byId("allow-expiry").value };
    perform(incident, async () => {
      const { entries, hidden } = await send("POST", route, wish);
      return [
        `Allowed, which hides ${counted(hidden, "incident")}`,
        () => send("POST", "allowances/remove", { entries }),
      ];
    });
    then();
  };
}

/** The keys and the buttons for whichever incident is `current` when one is pressed. */
export function verdictControls(current, then) {
  const onCurrent = (act) => () => current() && act(current());
  const mark = (verdict) => (incident) => {
    judge(incident, verdict);
    then();
  };
  const keys = { b: onCurrent(mark("benign")), a: onCurrent(mark("attack")), l: onCurrent((one) => allow(one, then)) };
  // The second click of a double click would hit the next incident.
  const once = (label, name) => button(label, ({ detail }) => detail < 2 && keys[name](), name);
  const buttons = [once("Benign", "b"), once("Attack", "a"), once("Allow…", "l")];
  return { keys, buttons };
}
