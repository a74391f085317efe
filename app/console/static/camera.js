// What can be said of a camera, with a scan or for a device.

import { code, number, tick } from "./ui/controls.js";
import { h } from "./ui/dom.js";
import { note } from "./ui/widgets.js";

export const NO_CAMERA = {
  fx: null,
  fy: null,
  cx: null,
  cy: null,
  depth_unit_mm: null,
  distortion: null,
  unit_mm: null,
  mirrored: false,
};
const NAMES = Object.keys(NO_CAMERA);

export const cameraControls = () => ({
  ...Object.fromEntries(NAMES.map((name) => [name, number()])),
  distortion: code({ placeholder: "k1,k2,p1,p2,…" }),
  mirrored: tick(),
});

/** The values of those controls, from a device. */
export const cameraOf = (device) => ({
  ...Object.fromEntries(NAMES.map((name) => [name, device[name] ?? NO_CAMERA[name]])),
  distortion: device.distortion?.join() ?? null,
});

export const cameraRows = (fields) => [
  h("div.filters", fields.shown(...NAMES)),
  note(
    "A depth image needs fx, fy, cx and cy in pixels, from its camera's calibration. ",
    "Its depth unit is the length of one step of a pixel's value: 1 for millimetres, 0.1 for tenths of one, 1000 for metres. ",
    "Left empty, whole numbers count as millimetres and fractions as metres. ",
    "A mesh or cloud needs a file unit only if it is not in mm, cm, m or inches.",
  ),
];
