// The audit log's entries, in words.

import { FIELDS, labelOf, said } from "./fields.js";
import { sentence } from "./numbers.js";

/** Those worth a filter. */
export const ACTIONS = {
  verify: "Verify",
  identify: "Identify",
  "attempt.refused": "Attempt not scored",
  compare: "Compare",
  "sample.enrolled": "Sample enrolled",
  "sample.refused": "Sample refused",
  "sample.deleted": "Sample deleted",
  "subject.created": "Subject added",
  "subject.updated": "Subject changed",
  "subject.unlocked": "Subject unlocked",
  "subject.deleted": "Subject deleted",
  "gallery.updated": "Gallery changed",
  "gallery.learned": "Site learned",
  "gallery.calibrated": "Error rates measured",
  "device.updated": "Device changed",
  "key.created": "Key created",
  "key.revoked": "Key revoked",
};

export const actionOf = (entry) => ACTIONS[entry.action] ?? sentence(entry.action);

/** All the causes of a refusal, or else the one outcome. */
export const causesOf = ({ outcome, details }) =>
  [details?.causes, details?.reasons].find((causes) => causes?.length) ?? [outcome];

/** A line for each thing that an entry tells. Of names, cards and the like, the log knows only that they changed. */
export function detailsOf({ action, details }, zone) {
  const isNew = action.endsWith(".created");
  const { fields = [], before = {}, ...values } = details ?? {};
  const line = (name) => {
    if (!(name in values)) return `${labelOf(name)} ${isNew ? "set" : "changed"}`;
    const earlier = name in before && !isNew ? `${said(name, before[name], zone)} → ` : "";
    return `${labelOf(name)}: ${earlier}${said(name, values[name], zone)}`;
  };
  const told = Object.keys(values).filter((name) => FIELDS[name] && values[name] !== null && values[name] !== false);
  return [...new Set([...fields.filter((name) => FIELDS[name]), ...told])].map(line);
}
