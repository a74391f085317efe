// Enrolling the scans that a sheet names in its path column.

import { Problem, call } from "../api.js";
import { fill, h } from "../ui/dom.js";
import { region, show } from "../ui/regions.js";
import { longTable } from "../ui/tables.js";
import { card, filePicker, notice, row } from "../ui/widgets.js";
import { count, whole } from "../words/numbers.js";
import { explained } from "../words/troubles.js";

const FAULTS = {
  Line: (each) => each.line,
  Subject: (each) => each.subject_id,
  Fault: ({ error }) => explained(error).text,
};

export function scansCard({ gallery, scans }) {
  const [progress, result] = [h("p", { role: "status" }), region()];

  async function enrolAll(files) {
    // A browser's paths begin with the folder's own name.
    const byPath = new Map(files.map((file) => [file.webkitRelativePath.replace(/^[^/]*\//, "").normalize(), file]));
    const fileAt = (path) => {
      const file = byPath.get(path.replaceAll("\\", "/").replace(/^\.\//, "").normalize());
      if (!file) throw new Problem("missing_file", `The folder has no "${path}".`);
      return file;
    };
    const faults = [];
    for (const [done, listed] of scans.entries()) {
      if (!result.isConnected) return;
      fill(progress, `Enrolling ${whole(done + 1)} of ${whole(scans.length)}. Keep this page open.`);
      const { subject_id, paths, fields } = listed;
      try {
        const form = { ...fields, distortion: fields.distortion?.join(), scan: paths.map(fileAt) };
        await call("POST", "enroll", { form: { ...form, gallery, subject_id, once: true } });
      } catch (error) {
        faults.push({ ...listed, error });
      }
    }
    fill(progress);
    const title = `Enrolled ${whole(scans.length - faults.length)} of ${count(scans.length, "scan")}`;
    if (!faults.length) return notice("good", title);
    return [
      notice("warn", title, "Choose the folder again to retry. Nothing is stored twice."),
      longTable(FAULTS, faults),
    ];
  }

  const start = (files) => result.ariaBusy || show(result, () => enrolAll(files), { waiting: "Enrolling…" });
  const about = `The sheet names ${count(scans.length, "scan")}. To enrol them, choose the folder that the sheet is in.`;
  const picker = filePicker("Choose the folder", start, { webkitdirectory: true });
  return scans.length > 0 && card("Scans", h("p", about), row(picker), progress, result);
}
