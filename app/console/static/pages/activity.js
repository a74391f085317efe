// The audit log.

import { download } from "../api.js";
import { code, optionalChoice } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { Fields, filterBar } from "../ui/forms.js";
import { refresh } from "../ui/regions.js";
import { pagedTable } from "../ui/tables.js";
import { button, card, empty, heading, note, person } from "../ui/widgets.js";
import { ACTIONS, actionOf, causesOf, detailsOf } from "../words/entries.js";
import { outcome } from "../words/outcomes.js";
import { zoneNote } from "../words/times.js";
import { dayControls, outcomeBadges, scoreCell, timeCell, todayButton } from "./attempts.js";

const REFUSED = "refused";
const OUTCOMES = [
  REFUSED,
  "match",
  "below_threshold",
  "inactive",
  "expired",
  "locked_out",
  "unknown_subject",
  "no_face",
  "poor_quality",
];
// An outcome is coarser than the causes that its entry shows.
const BROADER = { [REFUSED]: "Any refusal", inactive: "Inactive, not yet valid or in no admitted group" };

/** The start of a day, or of a later one, by this browser's clock. */
function midnight(day, daysLater = 0) {
  const time = new Date(`${day}T00:00`);
  time.setDate(time.getDate() + daysLater);
  return time.toISOString();
}

function queryOf({ outcome, first_day, last_day, ...others }) {
  const days = others.gallery
    ? { first_day, last_day }
    : { since: first_day && midnight(first_day), until: last_day && midnight(last_day, 1) };
  return { ...others, ...days, ...(outcome === REFUSED ? { refused: true } : { outcome }) };
}

export function activityPage({ galleries }) {
  const outcomeLabel = (each) => BROADER[each] ?? outcome(each)[0];
  const filters = new Fields({
    action: { ...optionalChoice("All", Object.keys(ACTIONS), (action) => ACTIONS[action]), label: "Action" },
    outcome: { ...optionalChoice("All", OUTCOMES, outcomeLabel), label: "Outcome" },
    gallery: {
      ...optionalChoice(
        "All",
        galleries.map(({ name }) => name),
      ),
      label: "In gallery",
    },
    subject_id: code({ type: "search" }),
    device_id: code({ type: "search" }),
    ...dayControls(),
  });
  const zoneOf = (gallery) => galleries.find(({ name }) => name === gallery)?.time_zone;
  const zone = () => zoneOf(filters.read().gallery);
  const columns = {
    Time: (entry) => timeCell(entry.at, zone()),
    Action: (entry) => [
      actionOf(entry),
      detailsOf(entry, zoneOf(entry.gallery)).map((line) => h("small.line.muted", line)),
    ],
    Outcome: (entry) => outcomeBadges(causesOf(entry)),
    Gallery: (entry) => entry.gallery,
    Subject: person,
    "Score / threshold": scoreCell,
    Device: (entry) => entry.device_id,
    By: (entry) => entry.key_name,
  };
  const query = () => queryOf(filters.read());
  const list = pagedTable("audit", columns, {
    query,
    caption: () => note(zoneNote(zone())),
    whenEmpty: () => empty("No entries", "Nothing in the audit log fits these filters."),
  });
  const today = todayButton("Refused today", filters, list, zone, { action: null, outcome: REFUSED });
  const exporting = button("Export CSV", () => download("audit.csv", "GET", "audit/export", { query: query() }));
  return [
    heading("Activity", "Every decision and change, newest first.", today, button("Refresh", refresh), exporting),
    card(null, filterBar(filters, list), list),
  ];
}
