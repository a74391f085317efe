// The list of galleries.

import { LONG, everything, path } from "../api.js";
import { confirmDeletion } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { live } from "../ui/regions.js";
import { table } from "../ui/tables.js";
import { button, card, empty, heading, rowButton } from "../ui/widgets.js";
import { count, percent, whole } from "../words/numbers.js";
import { addGallery, editGallery, progress } from "./gallery.js";
import { exportGallery, importGallery } from "./gallery-transfer.js";

const limit = (rate) => (rate === null ? "None" : percent(rate));

const remove = ({ name }) =>
  confirmDeletion({
    title: "Delete this gallery?",
    route: path`galleries/${name}`,
    consequence: ({ subjects }) =>
      `This erases ${name} with ${count(subjects, "subject")}, and deletes its devices. It cannot be undone.`,
    done: `Deleted ${name}.`,
    patience: LONG,
  });

const actions = (each) => [
  rowButton("Settings", `Settings of ${each.name}`, () => editGallery(each)),
  rowButton("Export", `Export ${each.name}`, () => exportGallery(each)),
  each.name !== "default" && rowButton("Delete", `Delete ${each.name}`, () => remove(each)),
];

export function galleriesPage({ may }) {
  const columns = {
    Gallery: (each) => h("strong", each.name),
    Subjects: (each) => whole(each.subjects),
    "Time zone": (each) => each.time_zone,
    Model: (each) => [each.model, " ", progress(each, may())],
    "FMR limit": (each) => limit(each.max_fmr),
    "FPIR limit": (each) => limit(each.max_fpir),
    "Kept unused": (each) => (each.retention_days ? count(each.retention_days, "day") : "Always"),
    "": may() && actions,
  };
  const list = live(async (again) => {
    const galleries = await everything("galleries");
    if (galleries.some(({ rebuild }) => rebuild)) again();
    if (!galleries.length) return empty("No galleries", "Those that this key is limited to do not exist yet.");
    return table(columns, galleries);
  });
  const buttons = may() && [button("Import", importGallery), button("New gallery", addGallery, { tone: "primary" })];
  return [heading("Galleries", "Each has its own subjects, model and thresholds.", buttons), card(null, list)];
}
