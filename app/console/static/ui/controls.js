// A control is an input with `read()` and `write(value)`, in the API's own values: an empty one reads as null.

import { h } from "./dom.js";

const [EARLIEST_DAY, LATEST_DAY] = ["1900-01-01", "9998-12-31"];
const control = (input, read, write = (value) => (input.value = value ?? "")) => ({ input, read, write });

export function text(attributes) {
  const input = h("input", { maxlength: 200, autocomplete: "off", ...attributes });
  return control(input, () => input.value.trim().normalize() || null);
}

/** For ids and the like, which a phone's keyboard must leave as they are typed. */
export const code = (attributes) => text({ autocapitalize: "off", spellcheck: "false", ...attributes });

/** A browser takes a typed 30 for the year 0030, which as a first day would admit someone at once. */
export function day() {
  const { input, read } = text({ type: "date", min: EARLIEST_DAY, max: LATEST_DAY });
  // What is stored must pass, such as the 9999-12-31 that personnel systems write for no end.
  const write = (value) => {
    const days = [EARLIEST_DAY, value || LATEST_DAY, LATEST_DAY].sort();
    Object.assign(input, { min: days[0], max: days.at(-1), value: value ?? "" });
  };
  return control(input, read, write);
}

export function number(attributes) {
  const input = h("input", { type: "number", step: "any", ...attributes });
  return control(input, () => (input.value === "" ? null : input.valueAsNumber));
}

export function secret() {
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "[ -~]+",
    title: "Letters without accents, digits and punctuation",
  });
  return control(input, () => input.value.trim());
}

export function file(attributes) {
  const input = h("input", { type: "file", required: true, ...attributes });
  return control(input, () => input.files[0]);
}

export function tick() {
  const input = h("input", { type: "checkbox" });
  return control(
    input,
    () => input.checked,
    (value) => (input.checked = Boolean(value)),
  );
}

/** A list, parted as in a sheet's cell. A stored item stays whole, whatever it holds. */
export function lines() {
  const input = h("textarea", { rows: 2, autocapitalize: "off", spellcheck: "false" });
  let stored = [];
  const items = () => input.value.split("\n").flatMap((line) => (stored.includes(line) ? line : line.split(/[,;|]/)));
  const write = (value) => {
    stored = value ?? [];
    input.value = stored.join("\n");
  };
  return control(input, () => items().flatMap((item) => item.trim() || []), write);
}

/** One of `values`, each shown as `label(value)`. A value that is written and not among them joins them. */
export function choice(offered, label = String) {
  const [input, values] = [h("select"), []];
  const add = (value) => {
    values.push(value);
    input.append(h("option", { value: value ?? "" }, label(value)));
  };
  for (const value of offered) add(value);
  const write = (value) => {
    if (!values.includes(value)) add(value);
    input.selectedIndex = values.indexOf(value);
  };
  return control(input, () => values[input.selectedIndex], write);
}

/** The same, or else null, which is shown as `none`. */
export const optionalChoice = (none, offered, label = String) =>
  choice([null, ...offered], (value) => (value === null ? none : label(value)));
