// Adding a person, and the dialog with their details, lockout and samples.

import { call, path } from "../api.js";
import { code, day, lines, text, tick } from "../ui/controls.js";
import { agreed, dialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { Editor } from "../ui/editor.js";
import { Fields } from "../ui/forms.js";
import { changed, live } from "../ui/regions.js";
import { compactTable } from "../ui/tables.js";
import { badge, button, facts, naming, note, notice, person, row } from "../ui/widgets.js";
import { count } from "../words/numbers.js";
import { STATES } from "../words/outcomes.js";
import { clockTime, date, dayOf, isDay, moment } from "../words/times.js";

export const routeOf = (gallery, { subject_id }) => path`galleries/${gallery.name}/subjects/${subject_id}`;

/** A period that a program has set may begin or end within a day, and then has that time in place of the day. */
export const valuesOf = (subject) => ({
  ...subject,
  first_day: subject.first_day ?? subject.valid_from,
  last_day: subject.last_day ?? subject.valid_until,
});

export const stateBadges = ({ state, locked_out, enrolled }) => [
  badge(...STATES[state]),
  locked_out && badge("Locked out", "bad"),
  !enrolled && badge("No scan yet", "warn"),
];

function edgeOfPeriod(zone) {
  const [control, hint] = [day(), h("span")];
  const write = (value) => {
    const exact = value && !isDay(value);
    control.write(exact ? dayOf(value, zone) : value);
    hint.textContent = exact ? `Exactly ${moment(value, zone)}, unless you change it.` : "";
  };
  return { ...control, write, hint };
}

function detailFields({ time_zone }, first = {}) {
  const fields = new Fields({
    ...first,
    display_name: text(),
    credentials: lines(),
    groups: lines(),
    first_day: edgeOfPeriod(time_zone),
    last_day: edgeOfPeriod(time_zone),
    consent: text({ maxlength: 1000 }),
    active: tick(),
  });
  const rows = [
    fields.shown(...Object.keys(first), "display_name"),
    h("div.columns", fields.shown("credentials", "groups", "first_day", "last_day")),
    note(`Both days count in full, in ${time_zone}. An empty one sets no limit.`),
    fields.shown("consent", "active"),
  ];
  return [fields, rows];
}

export function addSubject(gallery) {
  const [fields, rows] = detailFields(gallery, { subject_id: code({ required: true }) });
  fields.write({ active: true });
  const submit = async () => {
    const made = await call("POST", path`galleries/${gallery.name}/subjects`, { json: fields.read() });
    changed(naming`Added ${person(made)}. Enrol their face on the Scan page.`);
  };
  dialog(`Add a person to ${gallery.name}`, rows, { action: "Add", submit });
}

export async function editSubject({ may, gallery }, listed) {
  const route = routeOf(gallery, listed);
  const subject = await call("GET", route);
  const [fields, rows] = detailFields(gallery);
  const editor = new Editor(route, subject, fields, { valuesOf });
  const standing = live(async (again) => {
    const latest = await call("GET", route);
    if (latest.locked_until) again();
    return [
      row(stateBadges(latest)),
      lockout(latest, route, may, gallery.time_zone),
      samples(latest, route, gallery.time_zone),
    ];
  });
  const submit = async () => (await editor.save()) && changed(naming`Saved ${subject.subject_id}.`);
  dialog(person(subject), [rows, standing], { action: "Save", submit });
}

function lockout({ failed_verifications, locked_out, locked_until, subject_id }, route, may, zone) {
  const unlock = async () => {
    await call("POST", `${route}/unlock`);
    changed(`Unlocked ${subject_id}.`);
  };
  const until = locked_until
    ? `Locked out until ${clockTime(locked_until, zone)}.`
    : "Locked out until an admin unlocks them.";
  const title = `${count(failed_verifications, "failed verification")} in a row`;
  return failed_verifications > 0 && notice("warn", title, locked_out && until, may() && button("Unlock", unlock));
}

function samples(subject, route, zone) {
  const remove = async ({ sample_id }) => {
    if (!(await agreed("Delete this sample?", "It cannot be undone.", "Delete"))) return;
    await call("DELETE", `${route}/samples/${sample_id}`);
    changed("Deleted the sample.");
  };
  const columns = {
    "Sample enrolled": (sample) => moment(sample.created_at, zone),
    Noise: (sample) => `${sample.quality.noise_mm.toFixed(2)} mm`,
    Appearance: subject.samples.some((sample) => sample.appearance) && ((sample) => sample.appearance + 1),
    "": (sample) => button("Delete", () => remove(sample), { tone: "quiet" }),
  };
  return (
    subject.samples.length > 0 && [
      facts([["Last enrolled or matched", date(dayOf(subject.last_used_at, zone))]]),
      compactTable(columns, subject.samples),
    ]
  );
}
