// Why a decision went as it did.

import { sentence } from "./numbers.js";

export const RULES = {
  eer: "the equal error rate",
  max_fmr: "the limit on false matches",
  max_fpir: "the limit on strangers being named",
};

/** Where a subject stands: a label and a tone. */
export const STATES = {
  active: ["Active", "good"],
  inactive: ["Inactive", "plain"],
  not_yet_valid: ["Not yet valid", "warn"],
  expired: ["Expired", "warn"],
};

/** What keeps a person out whatever their face. Each follows their name. */
export const BARS = {
  inactive: "has been made inactive",
  not_yet_valid: "is not valid yet: their first day is still to come",
  expired: "has expired: their last day has passed",
  not_in_group: "is in no group that this device admits",
};

const OUTCOMES = {
  ok: ["Done", "plain"],
  match: ["Match", "good"],
  same: ["Same person", "plain"],
  different: ["Different people", "plain"],
  below_threshold: ["Face not alike enough", "bad"],
  inactive: ["Inactive", "bad"],
  not_yet_valid: ["Not yet valid", "bad"],
  expired: ["Expired", "bad"],
  not_in_group: ["Not in an admitted group", "bad"],
  locked_out: ["Locked out", "bad"],
  unknown_subject: ["Unknown card or id, or no scan", "bad"],
  duplicate_face: ["Face enrolled already", "warn"],
  sample_mismatch: ["Face differs from earlier samples", "warn"],
  unreadable_scan: ["Unreadable scan", "warn"],
  no_face: ["No face", "warn"],
  poor_quality: ["Poor scan", "warn"],
  too_far: ["Too far away", "warn"],
  too_noisy: ["Noisy scan", "warn"],
  turned_away: ["Turned away", "warn"],
  nose_covered: ["Nose covered", "warn"],
  face_covered: ["Face covered", "warn"],
  several_faces: ["Several faces", "warn"],
  beyond_zone: ["Beyond the door's zone", "warn"],
  before_zone: ["Too near", "warn"],
  beside_zone: ["Beside the door's zone", "warn"],
  mixed_burst: ["Frames of several people", "warn"],
  too_smooth: ["Smoothed scan", "warn"],
  no_texture: ["Scan without colours", "warn"],
};

/** The label and tone of an outcome or a cause. */
export const outcome = (code) => OUTCOMES[code] ?? [sentence(code), "plain"];
