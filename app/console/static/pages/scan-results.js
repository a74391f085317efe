// Enrolling, verifying, identifying or comparing a scan, and what came of it in words.

import { call, path } from "../api.js";
import { scoreChart } from "../ui/charts.js";
import { h } from "../ui/dom.js";
import { compactTable } from "../ui/tables.js";
import { naming, person } from "../ui/widgets.js";
import { score as shown } from "../words/numbers.js";
import { BARS, RULES } from "../words/outcomes.js";
import { routeOf } from "./subject.js";

const DEVICE = "console";

const verdict = (tone, title, ...text) => h(`div.notice.verdict.${tone}`, h("strong", title), h("p", text));
const barsAmong = (causes) => causes.flatMap((cause) => BARS[cause] ?? []).join(", and ");
const recognised = (who, causes) => ["This is ", who, causes.length ? `, who ${barsAmong(causes)}.` : "."];
const decide = (route, gallery, form) =>
  call("POST", route, { form: { ...form, gallery: gallery.name, device_id: DEVICE } });

async function decision(gallery, reply, score, meaning) {
  // The decision stands even if its chart cannot be had.
  const calibration = await call("GET", path`galleries/${gallery.name}/calibration`, { patience: 5 }).catch(() => null);
  const grounds = [
    score === undefined ? "The threshold is " : ["Score ", h("strong", shown(score)), " against a threshold of "],
    h("strong", shown(reply.threshold)),
    `, set by ${RULES[reply.threshold_rule]}.`,
  ];
  const refusal =
    reply.causes?.length && !reply.causes.includes("below_threshold") ? "Recognised, but refused" : "No match";
  return [
    verdict(reply.match ? "good" : "bad", reply.match ? "Match" : refusal, meaning),
    h("p", grounds),
    calibration?.model === reply.model && scoreChart(calibration.histogram, reply.threshold, score),
  ];
}

export async function compare(gallery, form, other) {
  const reply = await call("POST", "compare", { form: { ...form, other, model: gallery.model } });
  const meaning = reply.match ? "This is the same person as in " : "The face is not alike enough to the one in ";
  return decision(gallery, reply, reply.score, [meaning, h("bdi", other[0].name), "."]);
}

export async function verify(gallery, form) {
  const reply = await decide("verify", gallery, form);
  const bars = barsAmong(reply.causes);
  const meaning = reply.causes.includes("below_threshold")
    ? [naming`The face is not alike enough to ${person(reply)}.`, bars && ` Besides, that person ${bars}.`]
    : recognised(person(reply), reply.causes);
  return decision(gallery, reply, reply.score, meaning);
}

export async function identify(gallery, form) {
  const reply = await decide("identify", gallery, form);
  const [best] = reply.candidates;
  const columns = { Rank: (each) => each.rank, Candidate: person, Score: (each) => shown(each.score) };
  const candidates = best && compactTable(columns, reply.candidates);
  if (reply.refused_subject_id) {
    // The candidates are only those who may be admitted, so no score of theirs is this person's.
    const who = person({ ...reply, subject_id: reply.refused_subject_id });
    return decision(gallery, reply, undefined, recognised(who, reply.causes));
  }
  const nobody = best ? "Nobody in this gallery is alike enough." : "Nobody who may be admitted is enrolled here.";
  return [
    await decision(gallery, reply, best?.score, reply.match ? recognised(person(reply), []) : nobody),
    candidates,
  ];
}

/** With `once`, trying again after a lost reply stores nothing twice. */
export async function enrol(gallery, form) {
  const reply = await call("POST", "enroll", { form: { ...form, gallery: gallery.name, once: true } });
  const subject = await call("GET", routeOf(gallery, reply)).catch(() => reply);
  const sample = naming`a sample of ${person(subject)} in ${reply.gallery}`;
  const text = reply.already_held
    ? naming`The scan was already ${sample}. It is stored once.`
    : naming`The scan is now ${sample}.`;
  return verdict("good", "Enrolled", text);
}
