// What is shown without a token that the server accepts.

import { h } from "./dom.js";
import { empty } from "./parts.js";

export function lockedPage(wasRefused, unlock) {
  const field = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    placeholder: "Token",
    "aria-label": "Token",
  });
  function submit(event) {
    event.preventDefault();
    unlock(field.value.split("#token=").at(-1));
  }
  const advice = empty(
    wasRefused ? "That token is not accepted" : "The console needs its token",
    ["Open the link that ", h("code", "oddwire serve"), " printed, or paste the token here."],
    ["It is new at each start, and is kept in ", h("code", "console.token"), " in the site's folder."],
  );
  advice.append(h("form.actions", { submit }, field, h("button.primary", "Unlock")));
  return { title: "Locked", element: h("div.card.locked", advice), isLocked: true };
}
