// The figures of the camera that scans come from. A desk keeps its camera, so this browser remembers them.

import { everything } from "../api.js";
import { NO_CAMERA, cameraControls, cameraOf, cameraRows } from "../camera.js";
import { h } from "../ui/dom.js";
import { Fields } from "../ui/forms.js";
import { live } from "../ui/regions.js";
import { badge, button, row } from "../ui/widgets.js";
import { optionalChoice } from "../ui/controls.js";

const CAMERA = "nasion.camera";

export function cameraPanel(apply) {
  const fields = new Fields(cameraControls(), { ...NO_CAMERA, ...JSON.parse(localStorage.getItem(CAMERA)) });
  const read = () =>
    Object.fromEntries(Object.entries(fields.read()).filter(([name, value]) => value !== NO_CAMERA[name]));
  const inUse = badge("In use", "warn");
  const remember = () => {
    inUse.hidden = !Object.keys(read()).length;
    if (inUse.hidden) localStorage.removeItem(CAMERA);
    else localStorage.setItem(CAMERA, JSON.stringify(read()));
  };
  const use = (camera) => {
    fields.write(camera);
    remember();
    apply();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    apply();
  };
  const buttons = row(
    h("button", "Apply"),
    button("Clear", () => use(NO_CAMERA)),
  );
  const form = h(
    "form.stack",
    { onsubmit, oninput: remember },
    live(() => devicePicker(use)),
    cameraRows(fields),
    buttons,
  );
  const element = h("details", h("summary", "Depth image or unusual unit ", inUse), form);
  remember();
  const openIfAtFault = ({ message }) => {
    element.open ||= !inUse.hidden || /\bfx\b|unit_mm/.test(message);
  };
  return { element, read, openIfAtFault };
}

/** Only a device's figures are taken. A decision under its name would tell its door to open. */
async function devicePicker(use) {
  const devices = (await everything("devices")).filter(({ fx, unit_mm }) => fx || unit_mm);
  const picker = optionalChoice(
    "Choose…",
    devices.map(({ name }) => name),
  );
  picker.input.onchange = () => use(cameraOf(devices.find(({ name }) => name === picker.read()) ?? {}));
  const fields = new Fields({ device: { ...picker, label: "Take the figures of a device" } });
  return devices.length > 0 && h("div.filters", fields.shown());
}
