import { path } from "../api.js";
import { refresh } from "../ui/regions.js";
import { pagedTable } from "../ui/tables.js";
import { button, card, heading, note, person, rowButton } from "../ui/widgets.js";
import { attemptList, showAttempts } from "./attempts.js";

const DAYS = 30;

export function refusalsPage(session) {
  const { gallery } = session;
  const columns = {
    Subject: person,
    Refused: ({ refused, attempts }) => `${refused} of ${attempts}`,
    "Only just matched": (each) => each.near_threshold,
    Advice: (each) => each.advice,
    "": (each) =>
      rowButton("Why refused?", `Why was ${each.subject_id} refused?`, () => showAttempts(session, gallery, each)),
  };
  const struggling = pagedTable(path`galleries/${gallery.name}/struggling`, columns, {
    query: () => ({ days: DAYS }),
    whenEmpty: () => note(`Nobody's face was often refused, or near the threshold, in the last ${DAYS} days.`),
  });
  return [
    heading("Refusals", `Who was refused in the gallery ${gallery.name}, and why.`, button("Refresh", refresh)),
    card("Who should enrol again", struggling),
    card("At the doors", attemptList(session, gallery, {}, true)),
  ];
}
