// What people call each field of the API. A `hint` stands under its control, a `rule` is told when the service refuses
// its value, and `say` puts a value into words.

import { count, odds, score, percent, sentence } from "./numbers.js";
import { dayOrMoment, firstDay, lastDay } from "./times.js";

const LINE = "Use one line of up to 200 characters.";
const POSITIVE = "Use a number above 0.";
const DISTANCE = "Use millimetres, from 100 to 10,000.";
const sayDay = (value, zone) => (value ? dayOrMoment(value, zone) : "none");
const A_DAY = { rule: "Use a real date.", say: sayDay };

export const FIELDS = {
  // Subjects
  subject_id: { label: "Subject id", rule: `${LINE} It may not end in /export, /unlock or /samples.` },
  display_name: { label: "Name", rule: LINE },
  credential: { label: "Card number", rule: LINE },
  credentials: { label: "Cards", hint: "One number on each line.", rule: "Give up to 32, of 200 characters at most." },
  groups: {
    label: "Groups",
    hint: "One on each line.",
    rule: "Give one short name on each line, without quotes.",
    // Only a device's can be null.
    say: (groups) => (groups ? groups.join(", ") || "none" : "everybody"),
  },
  first_day: { label: "First day", ...A_DAY },
  last_day: { label: "Last day", ...A_DAY },
  valid_from: { label: "First day", say: (time, zone) => sayDay(time && firstDay(time, zone), zone) },
  valid_until: { label: "Last day", say: (time, zone) => sayDay(time && lastDay(time, zone), zone) },
  active: { label: "Active", hint: "Someone who is not active is refused at every door." },
  consent: { label: "Consent reference", rule: "Use one line of up to 1,000 characters." },
  metadata: { label: "Other data" },

  // Galleries
  name: {
    label: "Name",
    rule: "Use letters, digits, spaces, dots and dashes, with a letter or digit at each end.",
  },
  gallery: { label: "Gallery" },
  time_zone: {
    label: "Time zone",
    hint: "First and last days begin and end at midnight there. Those that are set already do not move.",
  },
  model: { label: "Model" },
  max_fmr: { label: "Limit on false matches (FMR)", hint: "How often Verify may accept a stranger.", say: odds },
  max_fpir: {
    label: "Limit on strangers being named (FPIR)",
    hint: "How often Identify may name a stranger.",
    say: odds,
  },
  retention_days: {
    label: "Erase subjects unused for",
    hint: "In days. Leave it empty to keep them.",
    rule: "Use a whole number of days, from 1 to 36,500.",
    say: (days) => (days ? count(days, "day") : "never"),
  },
  learn_site: { label: "Learn the site from its samples" },
  require_consent: { label: "Enrolment needs a consent reference" },
  passphrase: { label: "Passphrase" },
  device_prefix: { label: "Put before its devices' names", hint: "Only if a device here has one of those names." },
  eer: { label: "Equal error rate", say: (rate) => percent(rate) },
  eer_threshold: { label: "Its threshold", say: score },

  // Devices
  device_id: { label: "Device", rule: LINE },
  card_format: { label: "Present cards", hint: "A match then gives its key the person's card." },
  zone: {
    label: "Zone",
    say: (zone) =>
      zone ? `${zone.nearest_mm} to ${zone.farthest_mm} mm, within ${zone.max_angle_degrees}°` : "anywhere",
  },
  zoned: { label: "Only a face in its zone counts" },
  nearest_mm: { label: "Nearest, mm", rule: DISTANCE },
  farthest_mm: { label: "Farthest, mm", rule: DISTANCE },
  max_angle_degrees: { label: "Off the axis, degrees", rule: "Use 1 to 90." },

  // Cameras
  fx: { label: "Focal length fx", rule: POSITIVE },
  fy: { label: "Focal length fy", rule: POSITIVE },
  cx: { label: "Centre cx" },
  cy: { label: "Centre cy" },
  depth_unit_mm: { label: "Depth unit, mm", rule: POSITIVE },
  distortion: { label: "Distortion", rule: "Give 4, 5 or 8 numbers with commas between them." },
  unit_mm: { label: "File unit, mm", rule: POSITIVE },
  mirrored: { label: "Mirrored" },

  // Keys
  role: { label: "Role" },
  device: { label: "Device" },
  galleries: { label: "Galleries" },

  force: { label: "Override" },
  subjects: { label: "Subjects" },
  subjects_to_erase: { label: "Subjects erased by it" },
  scan: { label: "Scan", rule: "Choose up to 32 files." },
  q: { label: "Search", rule: LINE },
};

export const labelOf = (name) => FIELDS[name]?.label ?? sentence(name);

/** The value of a field, in words. Times are those of `zone`. */
export function said(name, value, zone) {
  if (FIELDS[name]?.say) return FIELDS[name].say(value, zone);
  if (typeof value === "boolean") return value ? "yes" : "no";
  return [value ?? []].flat().join(", ") || "none";
}
