// A gallery's error rates and thresholds, and what each limit on them would cost.

import { LONG, call, path } from "../api.js";
import { detChart, scoreChart } from "../ui/charts.js";
import { dialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { changed, live } from "../ui/regions.js";
import { compactTable } from "../ui/tables.js";
import { badge, button, card, facts, heading, note, row, rowButton } from "../ui/widgets.js";
import { labelOf } from "../words/fields.js";
import { count, odds, percent, score, sentence } from "../words/numbers.js";
import { RULES } from "../words/outcomes.js";
import { moment } from "../words/times.js";

const FINDINGS = {
  outcome: ["Outcome", sentence],
  fmr: ["Held-out strangers accepted", percent],
  fmr_before: ["Accepted without it", percent],
  fnmr: ["Held-out samples refused", percent],
  fnmr_before: ["Refused without it", percent],
};

const tile = (name, value, about) => h("div.card.tile", h("span.muted", name), h("strong", value), note(about));
const basis = (rule, extrapolated) =>
  `Set by ${RULES[rule]}${extrapolated ? ", and extrapolated beyond the data" : ""}.`;

/** A button that says what it does, and asks, before it makes a request. */
function asking(title, consequence, action, request) {
  const submit = async () => {
    await request();
    changed("Done.");
  };
  return () => dialog(title, h("p", consequence), { action, submit });
}

/** `limit` is the gallery's setting that `costs` are for. */
function costTable({ may, gallery, route }, limit, costs) {
  const use = ({ limit: rate, fnmr }) => {
    const consequence = `${labelOf(limit)} becomes ${odds(rate)}, at every door of ${gallery.name}. On the scans measured, it refuses ${percent(fnmr, 2)} of the right people's tries.`;
    const set = () => call("PATCH", route, { json: { [limit]: rate } });
    return rowButton(
      "Use",
      `Use ${percent(rate)} for ${RULES[limit]}`,
      asking("Use this limit?", consequence, "Use it", set),
    );
  };
  const columns = {
    "Strangers, at most": (cost) => percent(cost.limit),
    Threshold: (cost) => [score(cost.threshold), cost.extrapolated && "*"],
    "Right people refused": (cost) => percent(cost.fnmr, 2),
    "": (cost) => (cost.limit === gallery[limit] ? badge("In use", "good") : may() && use(cost)),
  };
  const few = costs.some(({ extrapolated }) => extrapolated) && note("* Extrapolated beyond the data.");
  return [compactTable(columns, costs), few];
}

function siteState({ learn_site, site, rebuild }) {
  if (!learn_site) return "Learning is off, so the model scores as it does anywhere.";
  if (site?.in_use) return "Scores allow for this site's cameras and people. It learns again as the gallery changes.";
  if (site)
    return "What it learned failed the check on held-out subjects, so it is not used. It tries again as the gallery changes.";
  if (rebuild) return "It is learning now.";
  return "Nothing yet. A gallery with a shipped model starts by itself once it has a few subjects.";
}

function learned({ may, gallery, route }) {
  const { learn_site, site } = gallery;
  const turn = async () => {
    await call("PATCH", route, { json: { learn_site: !learn_site }, patience: LONG });
    changed(learn_site ? "Learning is off." : "Learning is on.");
  };
  const findings = Object.entries(FINDINGS)
    .filter(([member]) => member in (site?.findings ?? {}))
    .map(([member, [label, written]]) => [label, written(site.findings[member])]);
  return card(
    "What this gallery has learned",
    h("p", siteState(gallery)),
    site && facts([["Learned", moment(site.learned_at)], ["From", count(site.subjects, "subject")], ...findings]),
    may() && row(button(learn_site ? "Forget it and stop learning" : "Learn the site", turn)),
  );
}

function measuring({ may, route }, found) {
  const own = found.source === "site";
  const source = own
    ? "this gallery's own samples"
    : `the scans that came with ${found.model} (for a shipped model, simulated ones of good and poor cameras together)`;
  const measure = asking(
    "Measure the error rates on this gallery?",
    "This is rarely needed, since a gallery learns its site by itself. Its thresholds may rise. If its samples come from one sitting, it can refuse many more of the right people than it shows.",
    "Measure",
    () => call("POST", `${route}/calibration`, { patience: LONG }),
  );
  const reset = asking("Go back to the model's error rates?", "The gallery's thresholds may move.", "Go back", () =>
    call("DELETE", `${route}/calibration`),
  );
  const caveat = "They count single tries against one sample. What happens at your doors is under Refusals.";
  const buttons = may() && [own && button("Use the model's", reset), button("Measure on this gallery", measure)];
  return card("Where these figures come from", h("p", `They were measured on ${source}. ${caveat}`), row(buttons));
}

export function accuracyPage({ may, gallery: { name } }) {
  const route = path`galleries/${name}`;
  const figures = live(async () => {
    const [gallery, found] = await Promise.all([call("GET", route), call("GET", `${route}/calibration`)]);
    const context = { may, gallery, route };
    const pairs = `${count(found.subjects, "subject")}: ${count(found.genuine_pairs, "genuine pair")}, ${count(found.impostor_pairs, "impostor pair")}.`;
    return [
      h(
        "div.tiles",
        tile("Equal error rate", percent(found.eer), pairs),
        tile("Verify threshold", score(found.threshold), basis(found.threshold_rule, found.extrapolated)),
        tile(
          "Identify threshold",
          score(found.identify_threshold),
          basis(found.identify_threshold_rule, found.identify_extrapolated),
        ),
      ),
      h(
        "div.pair",
        card("What each limit costs at Verify", costTable(context, "max_fmr", found.verify_costs)),
        card("What each limit costs at Identify", costTable(context, "max_fpir", found.identify_costs)),
      ),
      measuring(context, found),
      h("div.pair", card("DET curve", detChart(found)), card("Scores", scoreChart(found.histogram, found.threshold))),
    ];
  });
  const site = live(async (again) => {
    const gallery = await call("GET", route);
    if (gallery.rebuild) again();
    return learned({ may, gallery, route });
  });
  const summary = `How often the gallery ${name} lets a stranger in, or keeps the right person out.`;
  return [heading("Accuracy", summary), figures, site];
}
