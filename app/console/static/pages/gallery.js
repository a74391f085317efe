// Making a gallery, changing its settings, and following a change of its model.

import { LONG, call, everything, path } from "../api.js";
import { choice, number, text, tick } from "../ui/controls.js";
import { agreed, dialog } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { Editor } from "../ui/editor.js";
import { Fields } from "../ui/forms.js";
import { changed, live } from "../ui/regions.js";
import { badge, notice, row, rowButton } from "../ui/widgets.js";
import { count, odds, whole } from "../words/numbers.js";
import { OWN_ZONE } from "../words/times.js";

// A list, because a typed rate is easily off by the factor between a fraction and a percentage.
const RATES = [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, null];
const ZONES = [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])];
const DEFAULT_MODEL = "fusion";

const routeOf = ({ name }) => path`galleries/${name}`;
const nextModel = ({ rebuild }) => (rebuild?.stage === "templates" ? rebuild.model : null);
const valuesOf = (gallery) => ({ ...gallery, model: nextModel(gallery) ?? gallery.model });

async function modelChoice(hint) {
  const models = await everything("models");
  // Beside the default, the service ships only the papers' methods.
  const forResearch = (name) => name !== DEFAULT_MODEL && models.some((each) => each.name === name && each.shipped);
  const label = (name) => (forResearch(name) ? `${name}: for research, refuses many people` : name);
  const control = choice(
    models.map(({ name }) => name),
    label,
  );
  const warning = h("span", hint);
  const text = "It is a research paper's method. With depth cameras it refuses most tries of the right people.";
  control.input.onchange = () =>
    fill(warning, hint, forResearch(control.read()) && notice("warn", "Not for doors", text));
  return { ...control, hint: warning };
}

const settings = (model, rate) => ({
  time_zone: choice(ZONES),
  model,
  max_fmr: rate(),
  max_fpir: rate(),
  retention_days: number({ min: 1, step: 1 }),
  learn_site: tick(),
  require_consent: tick(),
});

export async function addGallery() {
  const rate = () =>
    choice([undefined, ...RATES], (each) => (each === undefined ? "The service's default" : odds(each)));
  const controls = { name: text({ required: true, maxlength: 64 }), ...settings(await modelChoice(), rate) };
  const fields = new Fields(controls, { time_zone: OWN_ZONE, model: DEFAULT_MODEL, learn_site: true });
  const submit = async () => {
    const { name } = await call("POST", "galleries", { json: fields.read() });
    changed(`Created ${name}. To work in it, choose it at the top of the Scan, Subjects or Roster page.`);
  };
  dialog("New gallery", fields.shown(), { action: "Create", submit });
}

async function patchAskingBeforeErasing(gallery, json, etag, confirm_erasure) {
  const patience = json.learn_site ? LONG : undefined;
  try {
    return await call("PATCH", routeOf(gallery), { json, etag, query: { confirm_erasure }, patience });
  } catch (error) {
    if (error.code !== "would_erase") throw error;
    const { subjects } = error.members;
    const consequence = `This erases ${count(subjects, "subject")} of ${gallery.name}. It cannot be undone.`;
    const goOn = await agreed("Erase unused subjects?", consequence, "Save and erase");
    return goOn && patchAskingBeforeErasing(gallery, json, etag, subjects);
  }
}

/** Naming the present model calls a change off. */
const keepModel = (gallery) => call("PATCH", routeOf(gallery), { json: { model: gallery.model } });
const calledOff = ({ name, model }, more) =>
  changed(`The change of model is called off: ${name} keeps ${model}.`, more);

export async function editGallery(listed) {
  const route = routeOf(listed);
  const hint = "A change rebuilds every template, while the present model goes on deciding.";
  const [gallery, model] = await Promise.all([call("GET", route), modelChoice(hint)]);
  const fields = new Fields(settings(model, () => choice(RATES, odds)));
  const patch = (json, etag) => patchAskingBeforeErasing(gallery, json, etag);
  const editor = new Editor(route, gallery, fields, { valuesOf, patch });
  let saving;
  const submit = async () => (await (saving = editor.save())) && changed(`Saved ${gallery.name}.`);
  const callOff = async () => {
    const { model, ...others } = editor.changes();
    if (!model) return false;
    await Promise.allSettled([keepModel(gallery), saving]);
    // The two requests may have passed each other on the way.
    if (valuesOf(await call("GET", route)).model !== gallery.model) await keepModel(gallery);
    calledOff(gallery, Object.keys(others).length > 0 && " Your other changes are not taken back.");
    return true;
  };
  const follow = async (again) => {
    const latest = await call("GET", route);
    editor.catchUp(latest);
    if (nextModel(latest)) again();
    return nextModel(latest) && row(progress(latest, true));
  };
  const underWay = nextModel(gallery) && live(follow);
  // Beside a change that is under way, a Cancel that only closed would mislead.
  const buttons = { action: "Save", submit, callOff, dismiss: underWay && "Close" };
  dialog(`Settings of ${gallery.name}`, [underWay, fields.shown()], buttons);
}

export function progress(gallery, mayCancel) {
  const { name, rebuild, subjects } = gallery;
  if (!nextModel(gallery)) return rebuild && badge("Learning its site");
  const cancel = async () => {
    await keepModel(gallery);
    calledOff(gallery);
  };
  return [
    badge(`Changing to ${rebuild.model}: ${whole(rebuild.subjects_done)} of ${whole(subjects)}`, "warn"),
    mayCancel && rowButton("Cancel the change", `Cancel the change of model of ${name}`, cancel),
  ];
}
