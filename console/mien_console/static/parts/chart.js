import { colour, theme } from "../lib/theme.js";
import { html, useLayoutEffect, useRef } from "../lib/view.js";
import uPlot from "../vendor/uplot.js";

/**
 * @typedef {object} Series
 * @property {string} [label] Without one it is left out of the legend.
 * @property {string} colour
 * @property {(?number)[]} values
 * @property {"line" | "bars" | "steps" | "dashes" | "edge"} [shape] Two edges in a row make a band.
 * @property {(?number)[]} [told] What the legend says, where that is not `values`.
 */

const FONT = "11px system-ui, sans-serif";
const TIME_TICKS = [
  [86400, "{MMM} {D}"],
  [60, "{HH}:{mm}"],
  [0, "{HH}:{mm}:{ss}"],
];

/**
 * @param {{label: string, x: number[], series: Series[], format: (value: number) => string,
 *   range?: [number, number], xLabel?: string, height?: number, isWhole?: boolean}} props
 *   Without `xLabel`, x is a time in seconds.
 */
export function Chart(props) {
  const [frame, plot, latest] = [useRef(), useRef(), useRef()];
  latest.current = props;
  const data = [props.x, ...props.series.map((each) => each.values)];
  const shape = props.series.map((each) => [each.label, each.shape]).join();

  useLayoutEffect(() => {
    const { clientWidth: width } = frame.current;
    const chart = (plot.current = new uPlot(optionsFor(latest, width), data, frame.current));
    const sizes = new ResizeObserver(([{ contentRect }]) => {
      if (Math.round(contentRect.width) !== chart.width)
        chart.setSize({ width: Math.round(contentRect.width), height: chart.height });
    });
    sizes.observe(frame.current);
    return () => {
      sizes.disconnect();
      chart.destroy();
    };
  }, [theme.use(), shape]);
  useLayoutEffect(() => plot.current.setData(data), [JSON.stringify(data)]);

  return html`
    <div class="chart" ref=${frame} role="img" aria-label=${props.label}></div>
  `;
}

/** @param {{current: any}} latest @param {number} width */
function optionsFor(latest, width) {
  const { series, format, range, xLabel, height = 190, isWhole } = latest.current;
  const axis = { stroke: colour("muted"), font: FONT, ticks: { show: false } };
  const edges = series.flatMap((each, at) => (each.shape === "edge" ? [at + 1] : []));
  const hasBars = series.some((each) => each.shape === "bars");
  const told = (at) => (_, value, __, index) => {
    const shown = index == null ? null : latest.current.series[at].told?.[index] ?? value;
    return shown == null ? "" : format(shown);
  };
  const wholeSteps = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((unit) => [
    unit,
    2 * unit,
    5 * unit,
  ]);
  return {
    width,
    height,
    padding: [8, 26, 0, 0],
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    legend: { markers: { width: 0, fill: (_, at) => colour(series[at - 1].colour) } },
    scales: {
      x: { time: !xLabel, range: (_, low, high) => spanOf(latest.current.x, low, high, hasBars) },
      y: {
        range:
          range ??
          ((_, low, high) => [Math.min(0, low), Math.max(isWhole ? 4 : 0, high * 1.08) || 1]),
      },
    },
    axes: [
      {
        ...axis,
        grid: { show: false },
        size: 28,
        space: 80,
        ...(xLabel ? { incrs: wholeSteps } : { values: timeTicks }),
      },
      {
        ...axis,
        grid: { stroke: colour("line"), width: 1 },
        size: 46,
        ...(isWhole && { incrs: wholeSteps }),
        values: (_, ticks) => ticks.map((tick) => (tick >= 1e4 ? `${tick / 1e3}k` : format(tick))),
      },
    ],
    series: [
      {
        label: " ",
        class: "when",
        value: (_, x) => (x == null ? "" : xLabel ? `${xLabel} ${x}` : when(x)),
      },
      ...series.map((each, at) => ({ ...drawing(each), label: each.label, value: told(at) })),
    ],
    bands: edges.length ? [{ series: edges, fill: colour(series[edges[0] - 1].colour, 0.16) }] : [],
  };
}

/** @param {Series} series */
function drawing({ shape, colour: name, label }) {
  const common = {
    stroke: colour(name),
    width: 2,
    points: { show: false },
    class: label ? "listed" : "unlisted",
  };
  const steps = uPlot.paths.stepped({ align: 1 });
  const isAlone = (plot, at) => plot.data[at].filter((value) => value != null).length < 4;
  const points = { show: isAlone, size: 6, fill: colour(name) };
  return (
    {
      bars: {
        ...common,
        width: 0,
        fill: colour(name),
        paths: uPlot.paths.bars({ size: [0.72, 28], radius: 0.15 }),
      },
      steps: { ...common, paths: steps, points },
      edge: { ...common, width: 0, paths: steps },
      dashes: { ...common, width: 1, dash: [4, 4] },
    }[shape] ?? { ...common, spanGaps: true, points }
  );
}

/** @param {number[]} x @param {number} low @param {number} high @param {boolean} hasBars */
function spanOf(x, low, high, hasBars) {
  const margin = x.length < 2 || x[0] === x.at(-1) ? 30 : hasBars ? (x[1] - x[0]) / 2 : 0;
  return [(x[0] ?? low) - margin, (x.at(-1) ?? high) + margin];
}

function timeTicks(_, /** @type {number[]} */ ticks, __, ___, /** @type {number} */ step) {
  const [, pattern] = TIME_TICKS.find(([least]) => step >= least);
  return ticks.map((tick) => {
    const date = new Date(tick * 1000);
    const isMidnight = step >= 3600 && date.getHours() === 0;
    return uPlot.fmtDate(isMidnight ? TIME_TICKS[0][1] : pattern)(date);
  });
}

/** @param {number} seconds */
const when = (seconds) => uPlot.fmtDate("{MMM} {D}, {HH}:{mm}")(new Date(seconds * 1000));
