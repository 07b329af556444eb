// Sends each key to its action, unless it is meant for a field, a button or a dialog.

import { byId } from "./dom.js";

const MAY_REPEAT = ["j", "k"]; // a held key must not judge the whole queue

export const showKeys = () => byId("keys").showModal();

/** `actions` returns the functions that keys have at present. */
export function listenForKeys(actions) {
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (target.closest(key === "Enter" ? "input, select, a, button, summary" : "input, select")) return;
    const action = actions()[key];
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || MAY_REPEAT.includes(key)) action();
  });
  byId("show-keys").onclick = showKeys;
  for (const button of document.querySelectorAll("dialog .close"))
    button.onclick = () => button.closest("dialog").close();
}
