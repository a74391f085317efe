// Registering a device, and changing its settings.

import { call, path } from "../api.js";
import { cameraControls, cameraOf, cameraRows } from "../camera.js";
import { choice, lines, number, optionalChoice, text, tick } from "../ui/controls.js";
import { dialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { Editor } from "../ui/editor.js";
import { Fields } from "../ui/forms.js";
import { changed } from "../ui/regions.js";

const USUAL_ZONE = { nearest_mm: 250, farthest_mm: 1000, max_angle_degrees: 25 };
const ZONE = Object.keys(USUAL_ZONE);

const valuesOf = (device) => ({ ...device, ...cameraOf(device), ...(device.zone ?? USUAL_ZONE), zoned: !!device.zone });

/** The API has the zone as one member, and `all` has the whole of it. */
function requestOf(changes, all) {
  const isOfZone = (name) => name === "zoned" || ZONE.includes(name);
  const json = Object.fromEntries(Object.entries(changes).filter(([name]) => !isOfZone(name)));
  const zone = all.zoned ? Object.fromEntries(ZONE.map((name) => [name, all[name]])) : null;
  if (Object.keys(changes).some(isOfZone)) json.zone = zone;
  // Null leaves it to each file to say.
  if (json.mirrored === false) json.mirrored = null;
  return json;
}

/** No groups at all would admit nobody, so an emptied list reads as null, which admits everybody. */
function admittedGroups() {
  const { input, read, write } = lines();
  input.oninput = () => (input.placeholder = "Everybody");
  return {
    input,
    label: "Admits these groups",
    hint: "One on each line. With none, it admits everybody in its gallery. So does a key that is not bound to it.",
    read: () => (read().length ? read() : null),
    write: (groups) => {
      input.placeholder = groups ? "Nobody" : "Everybody";
      write(groups);
    },
  };
}

function deviceFields(first = {}) {
  const fields = new Fields({
    ...first,
    groups: admittedGroups(),
    card_format: optionalChoice("No", ["26-bit", "34-bit", "raw"]),
    zoned: tick(),
    ...Object.fromEntries(ZONE.map((name) => [name, number({ required: true })])),
    ...cameraControls(),
  });
  const rows = [
    fields.shown(...Object.keys(first), "groups", "card_format", "zoned"),
    h("div.filters", fields.shown(...ZONE)),
    h("details", h("summary", "Camera, if the door does not send it"), h("div.stack", cameraRows(fields))),
  ];
  return [fields, rows];
}

export function addDevice({ galleries, gallery }) {
  const [fields, rows] = deviceFields({
    name: text({ required: true, maxlength: 64, placeholder: "front-door" }),
    gallery: { ...choice(galleries.map(({ name }) => name)), label: "In gallery" },
  });
  fields.write(valuesOf({ gallery: gallery?.name, zone: USUAL_ZONE, groups: null }));
  const submit = async () => {
    const { name } = await call("POST", "devices", { json: requestOf(fields.read(), fields.read()) });
    changed(`Created ${name}.`);
  };
  dialog("New device", rows, { action: "Create", submit });
}

export async function editDevice({ name }) {
  const route = path`devices/${name}`;
  const [fields, rows] = deviceFields();
  const patch = (changes, etag) => call("PATCH", route, { json: requestOf(changes, fields.read()), etag });
  const editor = new Editor(route, await call("GET", route), fields, { valuesOf, patch });
  const submit = async () => (await editor.save()) && changed(`Saved ${name}.`);
  dialog(`Settings of ${name}`, rows, { action: "Save", submit });
}
