// The small parts that pages are made of.

import { explained } from "../words/troubles.js";
import { fill, h } from "./dom.js";

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);
export const loading = (text = "Loading…") => h("p.loading", { role: "status" }, text);
export const empty = (title, ...text) => h("div.empty", h("strong", title), h("p", text));
export const card = (title, ...children) => h("section.card", title && h("h2", title), children);
export const note = (...text) => h("small.muted", text);
export const row = (...children) => h("div.row", children);
export const notice = (tone, title, text, ...actions) =>
  h(`div.notice.${tone}`, h("strong", title), h("p", text), row(actions));
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

/** A template tag: naming`Saved ${name}.` sets each name apart from the sentence, whichever way its script runs. */
export const naming = (parts, ...names) =>
  parts.map((part, at) => [part, typeof names[at] === "string" ? h("bdi", names[at]) : names[at]]);

/** A subject's name with its id, or the id alone. */
export const person = ({ subject_id, display_name }) =>
  display_name ? [h("bdi", display_name), " (", h("bdi.id", subject_id), ")"] : subject_id && h("bdi", subject_id);

export function heading(title, summary, ...actions) {
  return h("div.heading", h("div", h("h1", { tabindex: "-1" }, title), h("p.muted", summary)), row(actions));
}

export function failure(error, ...actions) {
  if (!error.code) console.error(error);
  const { title, text } = explained(error);
  return Object.assign(notice("bad", title, text, actions), { role: "alert" });
}

/** Scrolls no further than it takes to show the element, or its top if it is taller than the screen. */
export function bringIntoView(element) {
  element.scrollIntoView({ block: element.offsetHeight > innerHeight ? "start" : "nearest" });
}

let toastTimer;
export function toast(...content) {
  const element = document.getElementById("toast");
  fill(element, h("div", content));
  // Shown anew, it lies above any dialog.
  element.hidePopover();
  element.showPopover();
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(element), 8000);
}

/** Runs `work` unless it is running already. The element keeps the focus, which a disabled one would lose. */
export async function busy(element, work, onError = (error) => toast(failure(error))) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    onError(error);
  } finally {
    element.ariaBusy = null;
  }
}

export function button(label, work, { tone = "plain", ...attributes } = {}) {
  const onclick = (event) => busy(event.currentTarget, work);
  return h(`button.${tone}`, { type: "button", onclick, ...attributes }, label);
}

/** A button in a table's row. `spoken` says whose it is, to a screen reader and to `holdFocus`. */
export const rowButton = (label, spoken, work) => button(label, work, { tone: "quiet", "aria-label": spoken });

export function filePicker(label, onFiles, { tone, ...attributes } = {}) {
  const onchange = () => {
    if (input.files.length) onFiles([...input.files]);
    input.value = "";
  };
  const input = h("input", { type: "file", hidden: true, onchange, ...attributes });
  return [button(label, () => input.click(), { tone }), input];
}

/** A page on which files can be dropped. */
export function dropZone(onFiles, ...children) {
  const ondrop = ({ dataTransfer: { files } }) => {
    ondragleave();
    if (files.length) onFiles([...files]);
  };
  const ondragleave = () => zone.classList.remove("over");
  const zone = h("div.stack.drop", { ondragover: () => zone.classList.add("over"), ondragleave, ondrop }, children);
  return zone;
}
