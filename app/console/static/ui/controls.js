// A control is an input with `read()` and `write(value)`, in the API's own values: an empty one reads as null.

import { h } from "./dom.js";

const control = (input, read, write = (value) => (input.value = value ?? "")) => ({ input, read, write });

export function text(attributes) {
  const input = h("input", { maxlength: 200, autocomplete: "off", ...attributes });
  return control(input, () => input.value.trim().normalize() || null);
}

/** For ids and the like, which a phone's keyboard must leave as they are typed. */
export const code = (attributes) => text({ autocapitalize: "off", spellcheck: "false", ...attributes });
export const day = () => text({ type: "date", max: "9998-12-31" });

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

/** A list, with an item on each line. */
export function lines() {
  const input = h("textarea", { rows: 2, autocapitalize: "off", spellcheck: "false" });
  const items = () => input.value.split("\n").map((line) => line.trim());
  return control(
    input,
    () => items().filter(Boolean),
    (value) => (input.value = value?.join("\n") ?? ""),
  );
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
