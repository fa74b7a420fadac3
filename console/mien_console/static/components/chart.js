// A Preact wrapper around uPlot, which follows the theme and its container's width.

import { themeColor, theme } from "../lib/theme.js";
import { html, useLayoutEffect, useRef } from "../lib/view.js";
import uPlot from "../vendor/uplot.js";

/**
 * @typedef {object} Series
 * @property {string} [label] A series with no label is left out of the legend.
 * @property {string} color
 * @property {(?number)[]} values
 * @property {"line" | "bars" | "steps" | "dashes" | "edge"} [shape]
 *   The area between two edges is filled.
 * @property {(?number)[]} [legendValues] What the legend shows, if that differs from `values`.
 */

const FONT = "11px system-ui, sans-serif";
const TIME_TICKS = [
  [86400, "{MMM} {D}"],
  [60, "{HH}:{mm}"],
  [0, "{HH}:{mm}:{ss}"],
];

/**
 * @param {{label: string, x: number[], series: Series[], format: (value: number) => string,
 *   range?: [number, number], xLabel?: string, height?: number, isInteger?: boolean}} props
 *   Without `xLabel`, x is a time in seconds.
 */
export function Chart(props) {
  const [container, plot, propsRef] = [useRef(), useRef(), useRef()];
  propsRef.current = props;
  const data = [props.x, ...props.series.map((each) => each.values)];
  const shape = props.series.map((each) => [each.label, each.shape]).join();

  useLayoutEffect(() => {
    const { clientWidth: width } = container.current;
    const chart = (plot.current = new uPlot(plotOptions(propsRef, width), data, container.current));
    const observer = new ResizeObserver(([{ contentRect }]) => {
      if (Math.round(contentRect.width) !== chart.width)
        chart.setSize({ width: Math.round(contentRect.width), height: chart.height });
    });
    observer.observe(container.current);
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  }, [theme.use(), shape]);
  useLayoutEffect(() => plot.current.setData(data), [JSON.stringify(data)]);

  return html`
    <div class="chart" ref=${container} role="img" aria-label=${props.label}></div>
  `;
}

/** @param {{current: any}} propsRef @param {number} width */
function plotOptions(propsRef, width) {
  const { series, format, range, xLabel, height = 190, isInteger } = propsRef.current;
  const axis = { stroke: themeColor("muted"), font: FONT, ticks: { show: false } };
  const edges = series.flatMap((each, seriesIndex) =>
    each.shape === "edge" ? [seriesIndex + 1] : [],
  );
  const hasBars = series.some((each) => each.shape === "bars");
  const legendText = (seriesIndex) => (_, value, __, index) => {
    const shown =
      index == null ? null : propsRef.current.series[seriesIndex].legendValues?.[index] ?? value;
    return shown == null ? "" : format(shown);
  };
  const integerSteps = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((unit) => [
    unit,
    2 * unit,
    5 * unit,
  ]);
  return {
    width,
    height,
    padding: [8, 26, 0, 0],
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    legend: {
      markers: { width: 0, fill: (_, seriesIndex) => themeColor(series[seriesIndex - 1].color) },
    },
    scales: {
      x: { time: !xLabel, range: (_, low, high) => xRange(propsRef.current.x, low, high, hasBars) },
      y: {
        range:
          range ??
          ((_, low, high) => [Math.min(0, low), Math.max(isInteger ? 4 : 0, high * 1.08) || 1]),
      },
    },
    axes: [
      {
        ...axis,
        grid: { show: false },
        size: 28,
        space: 80,
        ...(xLabel ? { incrs: integerSteps } : { values: timeTicks }),
      },
      {
        ...axis,
        grid: { stroke: themeColor("border"), width: 1 },
        size: 46,
        ...(isInteger && { incrs: integerSteps }),
        values: (_, ticks) => ticks.map((tick) => (tick >= 1e4 ? `${tick / 1e3}k` : format(tick))),
      },
    ],
    series: [
      {
        label: " ",
        class: "x-value",
        value: (_, x) => (x == null ? "" : xLabel ? `${xLabel} ${x}` : formatTime(x)),
      },
      ...series.map((each, seriesIndex) => ({
        ...seriesStyle(each),
        label: each.label,
        value: legendText(seriesIndex),
      })),
    ],
    bands: edges.length
      ? [{ series: edges, fill: themeColor(series[edges[0] - 1].color, 0.16) }]
      : [],
  };
}

/** @param {Series} series */
function seriesStyle({ shape, color: name, label }) {
  const common = {
    stroke: themeColor(name),
    width: 2,
    points: { show: false },
    class: label ? "labeled" : "unlabeled",
  };
  const steps = uPlot.paths.stepped({ align: 1 });
  const hasFewPoints = (plot, seriesIndex) =>
    plot.data[seriesIndex].filter((value) => value != null).length < 4;
  const points = { show: hasFewPoints, size: 6, fill: themeColor(name) };
  return (
    {
      bars: {
        ...common,
        width: 0,
        fill: themeColor(name),
        paths: uPlot.paths.bars({ size: [0.72, 28], radius: 0.15 }),
      },
      steps: { ...common, paths: steps, points },
      edge: { ...common, width: 0, paths: steps },
      dashes: { ...common, width: 1, dash: [4, 4] },
    }[shape] ?? { ...common, spanGaps: true, points }
  );
}

/** @param {number[]} x @param {number} low @param {number} high @param {boolean} hasBars */
function xRange(x, low, high, hasBars) {
  const margin = x.length < 2 || x[0] === x.at(-1) ? 30 : hasBars ? (x[1] - x[0]) / 2 : 0;
  return [(x[0] ?? low) - margin, (x.at(-1) ?? high) + margin];
}

function timeTicks(_, /** @type {number[]} */ ticks, __, ___, /** @type {number} */ step) {
  const [, pattern] = TIME_TICKS.find(([minStep]) => step >= minStep);
  return ticks.map((tick) => {
    const date = new Date(tick * 1000);
    const isMidnight = step >= 3600 && date.getHours() === 0;
    return uPlot.fmtDate(isMidnight ? TIME_TICKS[0][1] : pattern)(date);
  });
}

/** @param {number} seconds */
const formatTime = (seconds) => uPlot.fmtDate("{MMM} {D}, {HH}:{mm}")(new Date(seconds * 1000));
