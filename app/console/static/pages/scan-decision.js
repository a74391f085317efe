// The form beside a scan: who it is said to be, and what to do with it.

import { EXAMPLES_GALLERY, createExamplesGallery } from "../examples.js";
import { code, text } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { Fields, filterBar } from "../ui/forms.js";
import { live, region, show } from "../ui/regions.js";
import { bringIntoView, busy, button, card, filePicker, naming, row } from "../ui/widgets.js";
import { startEnrolling, suggestions } from "./scan-enrolment.js";
import { compare, identify, verify } from "./scan-results.js";

/** `form` holds the scan's files and figures. `firstStep(form)`, if given, makes the first result. */
export function decisionCard(session, scan, form, firstStep) {
  const { may, key, galleries } = session;
  const result = Object.assign(region("div.stack.result"), { ariaLive: "polite" });
  const run = async (work, remedy) => {
    await show(result, work, { waiting: "Working…", remedy });
    bringIntoView(result);
  };
  const compareWith = (files) => run(() => compare(session.gallery, form, files));
  const comparing = may("match") && filePicker("Compare with…", compareWith, { multiple: true });
  if (firstStep) run(() => firstStep(form));

  const controls = region();
  const decideIn = (gallery) => fill(controls, claimForm({ may, gallery, scan, form, run, comparing }));
  const explain = (why, ...offers) => fill(controls, h("p.muted", why), row(offers, comparing));
  const examples = galleries.find(({ name }) => name === EXAMPLES_GALLERY);
  if (!scan.example && session.gallery === examples) {
    explain("Your own scans are not used in the examples' gallery. Choose another gallery above.");
  } else if (!scan.example || examples) {
    decideIn(scan.example ? examples : session.gallery);
  } else {
    const create = async () => {
      galleries.push(await createExamplesGallery());
      decideIn(galleries.at(-1));
    };
    const why =
      "Anyone can get the example scans, so they are enrolled, verified and identified only in a gallery of their own.";
    explain(why, may() && !key.galleries && button("Create the examples gallery", create));
  }
  return card("Decision", controls, result);
}

function claimForm({ may, gallery, scan, form, run, comparing }) {
  const controls = {
    subject_id: code(),
    credential: may("match") && { ...code(), label: "Or card number" },
    consent: gallery.require_consent && may("enroll") && text({ maxlength: 1000 }),
  };
  const fields = new Fields(controls, scan.typed);
  const idInput = controls.subject_id.input;
  // A claim is by id or by card, so typing the one clears the other.
  const oninput = ({ target }) => {
    fields.write({ subject_id: { credential: null }, credential: { subject_id: null } }[target.name] ?? {});
    scan.typed = fields.read();
  };
  const claimed = (...names) => {
    const values = fields.read();
    idInput.required = !(names.includes("credential") && values.credential);
    return idInput.reportValidity() && { ...form, ...Object.fromEntries(names.map((name) => [name, values[name]])) };
  };
  const verifying = () => {
    const claim = claimed("subject_id", "credential");
    return claim && run(() => verify(gallery, claim));
  };
  const enrolling = () => {
    const claim = claimed("subject_id", "consent");
    return claim && startEnrolling({ may, gallery, run }, claim);
  };

  // Enter verifies where the key may, as that changes nothing.
  const first = h("button.primary", may("match") ? "Verify" : "Enrol");
  const onsubmit = (event) => {
    event.preventDefault();
    busy(first, may("match") ? verifying : enrolling);
  };
  const identifying = may("match") && button("Identify", () => run(() => identify(gallery, form)));
  const found = may("enroll") && live(() => suggestions(gallery, idInput), "div.suggestions");
  return h(
    "form.stack",
    { onsubmit, oninput, novalidate: true },
    h("p", naming`In the gallery ${gallery.name}.`, scan.example && " It is for the examples: try example-a."),
    found ? [filterBar(fields, found), found] : h("div.filters", fields.shown()),
    row(first, may() && button("Enrol", enrolling), identifying, comparing),
  );
}
