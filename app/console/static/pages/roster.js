// Loading HR's staff list: the sheet is tried first, and only the plan that was seen is applied.

import { call, path } from "../api.js";
import { optionalChoice, text, tick } from "../ui/controls.js";
import { agreed } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { Fields } from "../ui/forms.js";
import { region, show } from "../ui/regions.js";
import { bringIntoView, button, card, dropZone, filePicker, heading, note, notice, row } from "../ui/widgets.js";
import { count } from "../words/numbers.js";
import { ENCODINGS, planCard, readingCard, wrongRowsCard } from "./roster-plan.js";
import { scansCard } from "./roster-scans.js";

const PATIENCE_SECONDS = 120;
const DATE_ORDERS = { dmy: "Day first: 31/12/2099", mdy: "Month first: 12/31/2099" };
// They suit one file, and must not pass to the next unseen.
const FOR_A_NEW_SHEET = { encoding: null, date_order: null, worksheet: null, restore_erased: false };

export function rosterPage({ gallery }) {
  const outcome = region();
  const options = new Fields({
    deactivate_missing: { ...tick(), label: "Deactivate whoever is not on the sheet" },
    encoding: {
      ...optionalChoice("Find it out", Object.keys(ENCODINGS), (name) => ENCODINGS[name]),
      label: "Encoding",
    },
    date_order: {
      ...optionalChoice("Refuse if unclear", ["dmy", "mdy"], (order) => DATE_ORDERS[order]),
      label: "Date order",
    },
    worksheet: { ...text(), label: "Worksheet" },
    restore_erased: { ...tick(), label: "Add again those who were deleted earlier" },
  });
  const send = (form) => call("POST", path`galleries/${gallery.name}/roster`, { form, patience: PATIENCE_SECONDS });
  let sheet;

  async function plan(warning) {
    const form = { sheet, ...options.read() };
    try {
      const planned = await send({ ...form, dry_run: true });
      const applying = planned.changes.length > 0 && button("Apply", () => apply(form, planned), { tone: "primary" });
      return [warning, readingCard(sheet, planned), planCard(planned, applying), !applying && scansCard(planned)];
    } catch (error) {
      if (error.code !== "wrong_rows") throw error;
      return [readingCard(sheet, error.members), wrongRowsCard(error.members)];
    }
  }

  async function apply(form, { plan_id, deactivated }) {
    const consequence = `${count(deactivated, "person is", "people are")} not on the sheet, and will be refused at every door.`;
    if (deactivated && !(await agreed("Deactivate them?", consequence, "Apply and deactivate"))) return;
    await present("Applying…", async () => {
      try {
        const done = await send({ ...form, confirm: plan_id });
        return [planCard(done), scansCard(done)];
      } catch (error) {
        if (error.code !== "plan_changed") throw error;
        return plan(notice("warn", "The gallery has changed meanwhile", "This is the plan as it is now."));
      }
    });
  }

  async function present(waiting, make) {
    await show(outcome, make, { waiting });
    bringIntoView(outcome);
  }

  async function open([file]) {
    // A copy, since a browser refuses to send a file that has been saved again since it was chosen.
    sheet = new File([await file.arrayBuffer()], file.name);
    options.write(FOR_A_NEW_SHEET);
    more.hidden = false;
    await present("Reading the sheet…", plan);
  }

  const readAgain = options.shown("encoding", "date_order", "worksheet");
  const more = h("div.stack", { hidden: true }, options.shown("restore_erased"), h("div.filters", readAgain));
  const onchange = () => sheet && show(outcome, plan, { waiting: "Reading the sheet…" });
  const source = card(
    null,
    row(filePicker("Choose a sheet", open, { tone: "primary" }), h("span.muted", "or drop it on this page")),
    h("div.stack", { onchange }, options.shown("deactivate_missing"), more),
  );
  fill(outcome, guide(gallery));
  const summary = `Bring the gallery ${gallery.name} into line with a staff list. You see the plan before anything changes.`;
  return dropZone(open, heading("Roster", summary), source, outcome);
}

function guide({ time_zone }) {
  const headings = ["display name", "credentials", "groups", "valid from", "valid until", "active", "consent"];
  return card(
    "What the sheet needs",
    h(
      "p",
      "A CSV or Excel file with a column headed ",
      h("strong", "subject"),
      ", for each person's id or staff number.",
    ),
    h(
      "p",
      "It may also have ",
      headings.map((name) => [h("strong", name), ", "]),
      "and others that are ignored.",
    ),
    h(
      "p",
      "Credentials are card numbers. An empty cell clears a name, card, date or group. A column that is absent changes nothing.",
    ),
    note(`A date means that whole day in ${time_zone}. An admin can change the time zone under Galleries.`),
  );
}
