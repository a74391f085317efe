// The list of a gallery's people.

import { path } from "../api.js";
import { day, optionalChoice, text } from "../ui/controls.js";
import { confirmDeletion } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { Fields, filterBar } from "../ui/forms.js";
import { pagedTable } from "../ui/tables.js";
import { button, card, empty, heading, naming, person, rowButton } from "../ui/widgets.js";
import { count } from "../words/numbers.js";
import { STATES } from "../words/outcomes.js";
import { dayOrMoment } from "../words/times.js";
import { showAttempts } from "./attempts.js";
import { addSubject, editSubject, routeOf, stateBadges, valuesOf } from "./subject.js";

function validity(subject, zone) {
  const { first_day, last_day } = valuesOf(subject);
  const edge = (word, value) => value && h("span.line", `${word} ${dayOrMoment(value, zone)}`);
  return [edge("From", first_day), edge("Until", last_day)];
}

export function subjectsPage(session) {
  const { gallery } = session;
  const remove = (subject) =>
    confirmDeletion({
      title: "Delete this subject?",
      route: routeOf(gallery, subject),
      consequence: (latest) => [
        naming`This erases ${person(latest)}`,
        ` with ${count(latest.samples.length, "sample")}. It cannot be undone.`,
      ],
      done: `Deleted ${subject.subject_id}.`,
    });
  const columns = {
    Subject: person,
    State: stateBadges,
    Cards: ({ credentials }) => credentials.join(", "),
    Groups: ({ groups }) => groups.join(", "),
    Valid: (subject) => validity(subject, gallery.time_zone),
    "": (subject) => [
      rowButton("Details", `Details of ${subject.subject_id}`, () => editSubject(session, subject)),
      rowButton("Why refused?", `Why was ${subject.subject_id} refused?`, () =>
        showAttempts(session, gallery, subject),
      ),
      rowButton("Delete", `Delete ${subject.subject_id}`, () => remove(subject)),
    ],
  };
  const filters = new Fields({
    q: text({ type: "search", placeholder: "Name, id, group or card" }),
    state: { ...optionalChoice("Any", Object.keys(STATES), (state) => STATES[state][0]), label: "State" },
    enrolled: { ...optionalChoice("Any", [true, false], (has) => (has ? "Enrolled" : "No scan yet")), label: "Face" },
    ends_by: { ...day(), label: "Ends by" },
  });
  const link = (page, label) => h("a", { href: `#${page}` }, label);
  const whenEmpty = () =>
    Object.values(filters.read()).some((value) => value !== null)
      ? empty("Nobody found", "Nobody in this gallery fits that. A card is found by its whole number.")
      : empty(
          "Nobody is here yet",
          "Load a ",
          link("roster", "staff list"),
          ", or enrol a ",
          link("scan", "scan"),
          ".",
        );
  const list = pagedTable(path`galleries/${gallery.name}/subjects`, columns, {
    query: () => filters.read(),
    whenEmpty,
  });
  const add = button("Add a person", () => addSubject(gallery), { tone: "primary" });
  return [
    heading("Subjects", `The people in the gallery ${gallery.name}.`, add),
    card(null, filterBar(filters, list), list),
  ];
}
