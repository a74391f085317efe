// Controls under their labels, by the API's names for them.

import { FIELDS } from "../words/fields.js";
import { h, newId } from "./dom.js";
import { button, row } from "./widgets.js";

const TYPING_PAUSE_MS = 200;

export function field(label, input, hint) {
  input.id = newId();
  if (hint) input.setAttribute("aria-describedby", `${input.id}-hint`);
  const help = hint && h("small.muted", { id: `${input.id}-hint` }, hint);
  if (input.type === "checkbox") return h("div.field", h("label.check", input, label), help);
  return h("div.field", h("label", { for: input.id }, label), input, help);
}

export function secretToCopy(label, value, hint) {
  const input = h("input.secret", { value, readonly: true, onfocus: () => input.select() });
  // Browsers offer the clipboard only over HTTPS and on loopback.
  const copy =
    navigator.clipboard &&
    button("Copy", () => navigator.clipboard.writeText(value).then(() => (copy.textContent = "Copied")));
  return [field(label, input, hint), row(copy)];
}

/** A control may bring a `label` or `hint` in place of its field's usual one. */
export class Fields {
  rows = {};
  // A value that the user has not touched reads exactly as it was written, even if its control cannot show it exactly.
  #untouched = {};

  constructor(controls, values = {}) {
    this.controls = Object.fromEntries(Object.entries(controls).filter(([, control]) => control));
    for (const [name, control] of Object.entries(this.controls)) {
      const { input, label, hint } = { ...FIELDS[name], ...control };
      input.name = name;
      input.addEventListener("input", () => delete this.#untouched[name]);
      this.rows[name] = field(label, input, hint);
    }
    this.write(values);
  }

  /** The rows of these names, or all. */
  shown(...names) {
    return names.length ? names.map((name) => this.rows[name]) : Object.values(this.rows);
  }

  read() {
    const typed = Object.entries(this.controls).map(([name, control]) => [name, control.read()]);
    return { ...Object.fromEntries(typed), ...this.#untouched };
  }

  write(values) {
    for (const name of Object.keys(this.controls).filter((name) => values[name] !== undefined)) {
      this.controls[name].write(values[name]);
      this.#untouched[name] = values[name];
    }
  }
}

/** Fields above a list, which is read again shortly after each change to them. */
export function filterBar(fields, list, ...more) {
  let timer;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(list.reload, TYPING_PAUSE_MS);
  };
  return h("div.filters", { role: "search", oninput }, fields.shown(), more);
}
