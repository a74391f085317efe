// Choosing a scan, and seeing its face and quality.

import { call } from "../api.js";
import { EXAMPLES, exampleFile } from "../examples.js";
import { faceChart } from "../ui/charts.js";
import { fill, h } from "../ui/dom.js";
import { region, show } from "../ui/regions.js";
import { badge, bringIntoView, button, card, dropZone, facts, filePicker, heading, row } from "../ui/widgets.js";
import { count, percent } from "../words/numbers.js";
import { cameraPanel } from "./scan-camera.js";
import { decisionCard } from "./scan-decision.js";
import { compare } from "./scan-results.js";

// It outlives the page, with what was typed beside it, so that a look at another page or gallery loses nothing.
let chosen = null;

export function scanPage(session) {
  const workspace = region();
  const camera = cameraPanel(() => chosen && open(chosen));

  async function open(scan, firstStep) {
    chosen = scan;
    const form = { scan: scan.files, ...(scan.example ? {} : camera.read()) };
    const inspect = async () => {
      const report = await call("POST", "inspect", { form: { ...form, surface: true } });
      const side = h("div.stack", quality(report), decisionCard(session, scan, form, firstStep));
      return h("div.workspace", side, viewer(scan, report.surface));
    };
    await show(workspace, inspect, { waiting: "Looking for the face…", remedy: camera.openIfAtFault });
    bringIntoView(workspace);
  }

  const openFiles = (files) => open({ files, example: false, typed: {} });
  const openExample = async (name, firstStep) =>
    open({ files: [await exampleFile(name)], example: true, typed: {} }, firstStep);

  // A comparison stores nothing, and no door takes its event for a match.
  async function demonstrate() {
    const other = await exampleFile("a-smile");
    await openExample("a-neutral", session.may("match") && ((form) => compare(session.gallery, form, [other])));
  }

  const examples = Object.entries(EXAMPLES).map(([name, label]) =>
    button(label, () => openExample(name), { tone: "chip" }),
  );
  const picker = filePicker("Choose a scan", openFiles, { tone: "primary", multiple: true });
  const source = h(
    "section.card.source",
    row(picker, h("span.muted", "or drop it on this page")),
    row(h("span.muted", "Examples"), examples),
    camera.element,
  );
  if (chosen) open(chosen);
  else fill(workspace, welcome(demonstrate));
  return dropZone(
    openFiles,
    heading("Scan", "Look at a 3D scan, then enrol, verify or identify it."),
    source,
    workspace,
  );
}

function welcome(demonstrate) {
  const about =
    "A mesh, a point cloud or a depth image. Several files are frames of one person. Nothing is stored until you enrol.";
  const example = button("Try it with an example", demonstrate, { tone: "primary" });
  return h("div.empty.welcome", h("strong", "Drop a scan here"), h("p", about), example);
}

/** A finger scrolls the page, unless the user has asked for it to turn the face. */
function viewer({ files, example }, surface) {
  const name = files.length > 1 ? `${count(files.length, "frame")}; the best is shown` : files[0].name;
  const toggle = () => (turn.ariaPressed = String(turn.ariaPressed !== "true"));
  const turn = button("Turn the face", toggle, { tone: "chip", "aria-pressed": "false" });
  const caption = h("figcaption", h("span", name), example && badge("Simulated"), h("small", "Drag to turn"), turn);
  const figure = h("figure.viewer", faceChart(surface), caption);
  // Plotly swallows the wheel even where it does not zoom.
  figure.addEventListener("wheel", (event) => event.stopPropagation(), { capture: true, passive: true });
  return figure;
}

function quality({ quality: found, enrolment_reasons, advice }) {
  let verdict = badge("Too poor to decide on", "bad");
  if (found.usable)
    verdict = enrolment_reasons.length ? badge("Too poor to enrol", "warn") : badge("Good enough to enrol", "good");
  const figures = [
    ["Spacing", `${found.point_spacing_mm.toFixed(1)} mm`],
    ["Noise", `${found.noise_mm.toFixed(2)} mm`],
    ["Face seen", percent(found.coverage)],
    ["Nose seen", percent(found.nose_coverage)],
    found.yaw_degrees !== null && ["Turn", `${Math.round(Math.abs(found.yaw_degrees))}°`],
  ];
  return card(["Quality", verdict], facts(figures), advice.length > 0 && h("div.notice.warn", advice.join(" ")));
}
