// "Why was I refused?": attempts at a gallery's doors, each with its causes.

import { path } from "../api.js";
import { choice, day } from "../ui/controls.js";
import { dialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { Fields, filterBar } from "../ui/forms.js";
import { pagedTable } from "../ui/tables.js";
import { badge, button, empty, note, person } from "../ui/widgets.js";
import { percent, score, sentence } from "../words/numbers.js";
import { outcome } from "../words/outcomes.js";
import { dayOf, moment, zoneNote } from "../words/times.js";

export const timeCell = (at, zone) => h("time", { datetime: at }, moment(at, zone));
export const outcomeBadges = (codes) => codes.map((code) => badge(...outcome(code)));
export const scoreCell = (each) => each.score !== null && `${score(each.score)} / ${score(each.threshold)}`;

/** Controls for a run of days, and a button that sets them to today in the zone that `zone()` gives. */
export const dayControls = () => ({ first_day: { ...day(), label: "From" }, last_day: { ...day(), label: "To" } });
export function todayButton(label, filters, list, zone, more) {
  return button(label, () => {
    const today = dayOf(Date.now(), zone());
    filters.write({ first_day: today, last_day: today, ...more });
    return list.reload();
  });
}

const qualityCell = ({ quality }) =>
  quality && `${percent(quality.coverage, 2)} of the face seen, noise ${quality.noise_mm.toFixed(1)} mm`;

/** `of` holds a `subject_id`, a `device_id` or neither. */
export function attemptList(session, gallery, of, refusedAtFirst) {
  const { may } = session;
  const link = (label, target) =>
    button(h("span", label), () => showAttempts(session, gallery, target), { tone: "link" });
  const columns = {
    Time: (each) => timeCell(each.at, gallery.time_zone),
    Who:
      !of.subject_id &&
      (({ subject_id, display_name }) =>
        subject_id
          ? link(person({ subject_id, display_name }), { subject_id, display_name })
          : h("span.muted", "Unknown")),
    Device: !of.device_id && (({ device_id }) => device_id && link(device_id, { device_id })),
    Check: (each) => sentence(each.route),
    Outcome: (each) => outcomeBadges(each.match ? ["match"] : each.causes),
    "Score / threshold": may() && scoreCell,
    Quality: qualityCell,
  };
  const shown = { ...choice([null, true], (refused) => (refused ? "Refusals" : "All attempts")), label: "Show" };
  const filters = new Fields({ refused: may() && shown, ...dayControls() }, { refused: refusedAtFirst || null });
  const list = pagedTable(path`galleries/${gallery.name}/attempts`, columns, {
    query: () => ({ subject_id: of.subject_id, device_id: of.device_id, ...filters.read() }),
    whenEmpty: () => empty("Nothing found", "No such attempt was made on these days."),
  });
  const today = todayButton("Today", filters, list, () => gallery.time_zone);
  const unnamed =
    of.subject_id &&
    " A try without a card is listed here only if the face came close. Otherwise, look under its device.";
  return [filterBar(filters, list, today), note(zoneNote(gallery.time_zone), unnamed), list];
}

export function showAttempts(session, gallery, of) {
  const title = of.subject_id ? ["Attempts of ", person(of)] : ["Attempts at ", h("bdi", of.device_id)];
  dialog(title, attemptList(session, gallery, of), { wide: true });
}
