// Errors, for people who have never seen the API.

import { FIELDS, labelOf } from "./fields.js";
import { clockTime } from "./times.js";

const FORMATS =
  "A scan is a mesh or point cloud, such as PLY, OBJ, STL, GLB, PCD or XYZ, or a depth image, such as a 16-bit PNG, TIFF or NPY.";
// The quoted parts of a message are the user's own words.
const QUOTED_OR_FIELD = /(?<!\w)'[^']*'|"[^"]*"|`(\w+)`|\b([a-z]+(?:_[a-z]+)+)\b/g;

/** The service's own message, with a label for each field that it names. */
const plainly = ({ message }) =>
  message.replace(QUOTED_OR_FIELD, (found, marked, bare) =>
    FIELDS[marked ?? bare] ? `“${labelOf(marked ?? bare)}”` : found,
  );

function invalid(error) {
  // A place is such as body.zone.nearest_mm or body.groups.2.
  const places = error.members.fields ?? [];
  const fields = [...new Set(places.flatMap((place) => place.split(".").findLast((name) => FIELDS[name]) ?? []))];
  if (!fields.length) return plainly(error);
  return fields.map((name) => `${labelOf(name)}: ${FIELDS[name].rule ?? "This value cannot be used."}`).join(" ");
}

const noReply = ({ members }) =>
  "Check that it is running and that this device is connected, then try again." +
  (members.changes ? " If you were making a change, it may have been made all the same." : "");

const lockedOut = ({ members: { locked_until } }) =>
  locked_until ? `Try again after ${clockTime(locked_until)}.` : "An admin must unlock this person, under Subjects.";

// A title, and the text if the service's own will not do.
const TROUBLES = {
  unreachable: ["The service does not answer", noReply],
  timed_out: ["The service took too long to answer", noReply],
  intercepted: [
    "The service does not answer",
    ({ members }) => `Something between here and the service answered with status ${members.status}.`,
  ],
  unavailable: ["The service is busy"],
  internal_error: ["The service failed", () => "Try again. If it goes on, its log tells an operator why."],
  unauthenticated: ["That key is not valid", () => "Check that it was copied whole, and is not revoked."],
  forbidden: ["This key may not do that"],
  invalid_request: ["Something needs changing", invalid],
  too_large: ["That is too large"],
  stale_write: ["Someone else has just changed this", () => "Nothing was changed. Try again."],
  unknown_gallery: ["There is no such gallery", () => "It may have been deleted."],
  unknown_device: ["There is no such device", () => "It may have been deleted."],
  unknown_subject: [
    "No such person is enrolled",
    () => "Nobody in this gallery has that id or card, or they have no scan yet.",
  ],
  subject_erased: [
    "Someone with this id was deleted earlier",
    () => "Check that they have agreed to be enrolled again.",
  ],
  subject_exists: ["That id is taken", () => "Someone in this gallery has it already."],
  device_exists: ["A device has that name already"],
  gallery_exists: ["A gallery has that name already"],
  wrong_passphrase: ["That is not the file's passphrase"],
  unreadable_export: ["The file cannot be imported"],
  credential_taken: [
    "That card is someone else's",
    ({ members }) => `Take it from the subject '${members.subject_id}' first.`,
  ],
  duplicate_face: [
    "This face is enrolled already",
    ({ members }) => `It is already enrolled as '${members.subject_id}'. Add the scan to that subject instead.`,
  ],
  sample_mismatch: [
    "This face differs from the subject's",
    () => "It does not match their earlier samples. Check that the id is this person's.",
  ],
  unreadable_scan: ["The file cannot be read as a scan", (error) => `${plainly(error)} ${FORMATS}`],
  no_face: ["No face was found"],
  poor_quality: ["The scan is not good enough"],
  locked_out: ["Too many failed attempts", lockedOut],
};

export function explained(error) {
  const [title, text = plainly] = TROUBLES[error.code] ?? ["That did not work"];
  return { title, text: text(error) };
}
