import { listed } from "../api.js";
import { h } from "./dom.js";
import { live } from "./regions.js";
import { button } from "./widgets.js";

const PAGE_ROWS = 50;

/** `columns` maps each heading to a function of the item. On a phone, a row becomes a card with the headings inside. */
export function table(columns, items) {
  const names = Object.keys(columns).filter((name) => columns[name]);
  const heads = names.map((name) => h("th", { scope: "col" }, name || h("span.unseen", "Actions")));
  const cells = (item) => names.map((name) => h("td", { "data-label": name }, h("span", columns[name](item))));
  const rows = items.map((item) => h("tr", cells(item)));
  return h("table", h("thead", h("tr", heads)), h("tbody", rows));
}

/** One that is narrow enough to stay a table on a phone. */
export const compactTable = (columns, items) => h("div.compact", table(columns, items));

/** A live table of what `load(most)` gives. A refresh keeps as many rows as the user has asked for. */
function growingTable(columns, load, { caption, whenEmpty } = {}) {
  let wanted = PAGE_ROWS;
  const showMore = () => {
    wanted += Math.max(PAGE_ROWS, Math.round(wanted / 2));
    return list.reload();
  };
  const list = live(async () => {
    const { items, more } = await load(wanted);
    if (!items.length) return whenEmpty?.();
    return [caption?.(), table(columns, items), more && h("div.more", button("Show more", showMore))];
  });
  return list;
}

/** A list of the API, narrowed by `query()`. */
export const pagedTable = (route, columns, { query = () => ({}), ...texts } = {}) =>
  growingTable(columns, (most) => listed(route, query(), most), texts);

export const longTable = (columns, all) =>
  growingTable(columns, (most) => ({ items: all.slice(0, most), more: all.length > most }));
