// Parts of a page that are filled from the service. What the user types lives outside them, so no refresh loses it.

import { fill, h } from "./dom.js";
import { holdFocus } from "./focus.js";
import { button, failure, loading, toast } from "./widgets.js";

const PASSING = ["unreachable", "timed_out", "intercepted", "unavailable", "internal_error"];
const POLL_MS = 1500;
const latest = new WeakMap();

export const region = (selector = "div.stack") => h(selector, { "data-region": true, tabindex: "-1" });

function redraw(element, content) {
  const restoreFocus = holdFocus();
  fill(element, content);
  restoreFocus();
}

/**
 * Shows what `make` gives, or its error with the buttons that `remedy` offers. Meanwhile the old content stays, and with
 * it the scroll position, unless there is a `waiting` text. A slow earlier reply never replaces a later one.
 */
export async function show(element, make, { waiting, remedy } = {}) {
  const turn = Symbol();
  latest.set(element, turn);
  if (waiting || !element.firstChild) redraw(element, loading(waiting));
  element.ariaBusy = "true";
  let content;
  try {
    content = await make();
  } catch (error) {
    const retry = PASSING.includes(error.code) && button("Try again", () => show(element, make, { waiting, remedy }));
    content = failure(error, retry, remedy?.(error));
  }
  if (latest.get(element) !== turn) return;
  element.ariaBusy = null;
  redraw(element, content);
}

/** A region that `refresh` draws anew. While something is under way, `make` calls its argument to be asked again soon. */
export function live(make, selector) {
  const element = region(selector);
  let timer;
  const again = () => {
    clearTimeout(timer);
    timer = setTimeout(poll, POLL_MS);
  };
  // Not while a button is held down, or the click would be lost.
  const poll = () => element.isConnected && (element.matches(":active") ? again() : element.reload());
  element.reload = () => show(element, () => make(again));
  element.reload();
  return element;
}

export const refresh = () =>
  Promise.all([...document.querySelectorAll("[data-region]")].map((element) => element.reload?.()));

/** Follows every change that the user makes. */
export function changed(...message) {
  toast(message);
  refresh();
}
