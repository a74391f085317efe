// How a sheet was read, and what it would change.

import { h } from "../ui/dom.js";
import { compactTable, longTable } from "../ui/tables.js";
import { badge, card, facts, note, notice, person, row } from "../ui/widgets.js";
import { FIELDS, labelOf } from "../words/fields.js";
import { count, whole } from "../words/numbers.js";
import { date, isDay } from "../words/times.js";

export const ENCODINGS = {
  "utf-8": "Unicode (UTF-8)",
  "utf-16": "Unicode (UTF-16)",
  cp1252: "Western European (Windows-1252)",
  cp1250: "Central European (Windows-1250)",
  cp1251: "Cyrillic (Windows-1251)",
  cp1253: "Greek (Windows-1253)",
  cp1254: "Turkish (Windows-1254)",
  cp1255: "Hebrew (Windows-1255)",
  cp1256: "Arabic (Windows-1256)",
  cp1257: "Baltic (Windows-1257)",
  cp1258: "Vietnamese (Windows-1258)",
  cp874: "Thai (Windows-874)",
  cp932: "Japanese (Shift JIS)",
  gb18030: "Simplified Chinese (GB 18030)",
  cp950: "Traditional Chinese (Big5)",
  cp949: "Korean (Windows-949)",
  "mac-roman": "Western European (Macintosh)",
  cp850: "Western European (MS-DOS)",
};
// Those who lose their access come first, where they cannot be missed.
const ACTIONS = { deactivate: ["Deactivate", "bad"], update: ["Change", "warn"], create: ["Add", "good"] };
const urgency = ({ action }) => Object.keys(ACTIONS).indexOf(action);

/** A heading such as "End" is only a guess, so what it sets is said. */
function takenFor([heading, name]) {
  const label = FIELDS[name]?.label;
  return label && label.toLowerCase() !== heading.toLowerCase() ? `${heading} as “${label}”` : heading;
}

export function readingCard(sheet, { encoding, worksheet, columns, ignored_columns, warnings }) {
  const ignored = ["Nothing in these is kept: ", h("bdi", ignored_columns.join(", ")), "."];
  return card(
    h("span", "How ", h("bdi", sheet.name), " was read"),
    facts([
      encoding && ["Encoding", ENCODINGS[encoding] ?? encoding],
      worksheet && ["Worksheet", worksheet],
      ["Columns used", Object.entries(columns).map(takenFor).join(", ")],
    ]),
    encoding && note("If names look wrong, choose another encoding above."),
    ignored_columns.length > 0 && notice("warn", `${count(ignored_columns.length, "column")} ignored`, ignored),
    warnings.map((warning) => h("div.notice.warn", warning)),
  );
}

export function wrongRowsCard({ count: wrong, rows }) {
  const title = `${count(wrong, "row is", "rows are")} wrong, so nothing can be applied`;
  const complaint = notice("bad", title, "Correct the sheet, save it, and choose it again.");
  const columns = { Line: (each) => each.line, Fault: (each) => each.detail };
  return card(null, Object.assign(complaint, { role: "alert" }), compactTable(columns, rows));
}

function differences({ action, fields }) {
  const written = (name, value) => (name.startsWith("valid") && isDay(value) ? date(value) : value || "none");
  return Object.entries(fields).map(([name, { before, after }]) =>
    h("span.line", `${labelOf(name)}: `, action !== "create" && `${written(name, before)} → `, written(name, after)),
  );
}

export function planCard({ applied, gallery, time_zone, changes, erased, ...counts }, applying) {
  const columns = { Action: ({ action }) => badge(...ACTIONS[action]), Subject: person, Details: differences };
  const labels = applied ? ["Added", "Changed", "Deactivated"] : ["To add", "To change", "To deactivate"];
  const figures = [counts.created, counts.updated, counts.deactivated].map((each, at) => [labels[at], whole(each)]);
  const leftOut = ["They were deleted earlier: ", h("bdi", erased.map((each) => each.subject_id).join(", ")), "."];
  return card(
    applied ? `Applied to ${gallery}` : `The plan for ${gallery}`,
    applied && notice("good", "The sheet is applied", "Every door follows it from now on."),
    facts([...figures, ["Unchanged", whole(counts.unchanged)]]),
    erased.length > 0 && notice("warn", `${count(erased.length, "person is", "people are")} left out`, leftOut),
    changes.length
      ? row(applying, note(`Dates are whole days in ${time_zone}.`))
      : h("p", "There is nothing to change."),
    changes.length > 0 &&
      longTable(
        columns,
        changes.toSorted((a, b) => urgency(a) - urgency(b)),
      ),
  );
}
