// Plotly reads tags in its labels, so nothing that a user wrote may go into a figure.

import { faceFigure } from "../face-figure.js";
import { percent } from "../words/numbers.js";
import { fill, h } from "./dom.js";
import { failure } from "./widgets.js";

const COLOURS = { genuine: "#1a8a5a", impostor: "#d1495b", line: "#0f6e84", ink: "#1b2733", grid: "#e6ebf0" };
const drawn = new Set();
let plotly;

// It is large, so it loads with the first chart.
function loadPlotly() {
  return (plotly ??= new Promise((resolve, reject) => {
    const onerror = () => {
      plotly = undefined;
      reject(new Error("The charts could not be loaded. Reload the page."));
    };
    document.head.append(h("script", { src: "console/plotly.min.js", onload: () => resolve(window.Plotly), onerror }));
  }));
}

/** An element that draws the figure once it is on the page and has a size. */
function chart(selector, description, figure) {
  const element = h(selector, { role: "img", "aria-label": description });
  const draw = async () => {
    try {
      const Plotly = await loadPlotly();
      // A browser allows only a few WebGL contexts, so those of removed charts are given back.
      for (const old of drawn) if (!old.isConnected && drawn.delete(old)) Plotly.purge(old);
      if (!element.isConnected) return;
      drawn.add(element);
      await Plotly.newPlot(element, figure);
      element.dataset.drawn = "";
    } catch (error) {
      element.role = null;
      fill(element, failure(error));
    }
  };
  const observer = new ResizeObserver(() => {
    if (!element.clientWidth) return;
    observer.disconnect();
    draw();
  });
  observer.observe(element);
  return element;
}

function flat(data, xaxis, yaxis, layout = {}) {
  const axis = { gridcolor: COLOURS.grid, zeroline: false, fixedrange: true, automargin: true };
  return {
    data,
    layout: {
      font: { family: "system-ui, sans-serif", size: 12, color: COLOURS.ink },
      margin: { l: 8, r: 16, t: 8, b: 8 },
      legend: { orientation: "h", x: 0.5, xanchor: "center", y: 0, yref: "container", yanchor: "bottom" },
      xaxis: { ...axis, ...xaxis },
      yaxis: { ...axis, ...yaxis },
      ...layout,
    },
    config: { displayModeBar: false, responsive: true },
  };
}

export const faceChart = (surface) =>
  chart("div.face", "The face in 3D, with its seven landmarks", faceFigure(surface));

/** The genuine and impostor distributions, with the threshold and perhaps one score. */
export function scoreChart({ edges, genuine, impostor }, threshold, score) {
  // The lowest bin also holds everything below it, so it is left out.
  const centres = genuine.map((_, bin) => (edges[bin] + edges[bin + 1]) / 2).slice(1);
  const area = (name, counts, color) => {
    const peak = Math.max(...counts);
    const y = counts.slice(1).map((each) => each / peak);
    return {
      name,
      x: centres,
      y,
      mode: "lines",
      fill: "tozeroy",
      fillcolor: `${color}33`,
      line: { color },
      hoverinfo: "skip",
    };
  };
  const upright = (name, at, line) => ({ name, x: [at, at], y: [0, 1.1], mode: "lines", line, hoverinfo: "name+x" });
  const data = [
    area("Different people", impostor, COLOURS.impostor),
    area("Same person", genuine, COLOURS.genuine),
    upright("Threshold", threshold, { color: COLOURS.ink, dash: "dot", width: 1.5 }),
  ];
  if (score !== undefined) data.push(upright("This scan", score, { color: COLOURS.line, width: 4 }));
  const marked = [edges[0], edges.at(-1), threshold, score ?? threshold];
  const [low, high] = [Math.min(...marked), Math.max(...marked)];
  const range = [low - (high - low) / 40, high + (high - low) / 40];
  const figure = flat(data, { title: { text: "Score", standoff: 4 }, range }, { visible: false, range: [0, 1.1] });
  return chart("div.chart", "How scores of the same person and of different people are distributed", figure);
}

export function detChart({ det, eer, genuine_pairs, impostor_pairs }) {
  // A logarithmic axis has no zero, so "none seen" lies at half an error.
  const floors = { fmr: 0.5 / impostor_pairs, fnmr: 0.5 / genuine_pairs };
  const trace = (name, points, look) => ({
    name,
    x: points.map(({ fmr }) => Math.max(fmr, floors.fmr)),
    y: points.map(({ fnmr }) => Math.max(fnmr, floors.fnmr)),
    text: points.map(({ fmr, fnmr }) => `FMR ${percent(fmr)}, FNMR ${percent(fnmr)}`),
    hoverinfo: "text",
    mode: "markers",
    ...look,
  });
  const axis = (text, floor) => {
    const tickvals = Array.from({ length: 10 }, (_, power) => 10 ** -power);
    const range = [Math.log10(floor) - 0.15, 0.05];
    return {
      type: "log",
      title: { text, standoff: 6 },
      range,
      tickvals,
      ticktext: tickvals.map((tick) => percent(tick)),
    };
  };
  const data = [
    trace("Curve", det, { mode: "lines", line: { color: COLOURS.line, width: 2.5 }, showlegend: false }),
    trace("Equal error rate", [{ fmr: eer, fnmr: eer }], {
      marker: { color: COLOURS.ink, size: 9, symbol: "diamond" },
    }),
  ];
  const figure = flat(
    data,
    axis("Strangers accepted (FMR)", floors.fmr),
    axis("Right people refused (FNMR)", floors.fnmr),
  );
  return chart("div.chart.tall", "The DET curve", figure);
}
