// Elements are only ever built here, and strings become text nodes, so nothing that a user wrote is read as HTML.

// Controls and formatting, such as an override that turns the text beside it round. Joiners are part of spelling.
const UNSEEN = /(?![\n\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const escaped = (character) => `\\u${character.codePointAt(0).toString(16).padStart(4, "0")}`;
const printable = (child) => (typeof child === "string" ? child.replace(UNSEEN, escaped) : child);
const present = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map(printable);

/** h("p.note", {title: "…", onclick}, "text", child). The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if ((value ?? false) !== false) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

export const fill = (element, ...children) => element.replaceChildren(...present(children));

let lastId = 0;
export const newId = () => `id-${++lastId}`;
