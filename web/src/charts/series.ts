// Bars, lines, and points with whiskers.
import * as Plot from "@observablehq/plot";
import type { SeriesChart } from "../engine/protocol.ts";
import {
  type Drawing,
  type Look,
  type Stop,
  clipped,
  figure,
  longest,
  palette,
  sample,
  style,
  tick,
  widest,
} from "./drawing.ts";

// Shapes tell lines apart where colour can't.
const SYMBOLS = [
  ["circle", "●"],
  ["square", "■"],
  ["triangle", "▲"],
  ["diamond", "◆"],
  ["star", "★"],
  ["cross", "✚"],
] as const;
const MOST_KEYS = 16;
const MARGIN = { top: 28, right: 14 };

function coloursFor(count: number, dark: boolean): string[] {
  if (count <= palette(dark).length) return palette(dark);
  const ramp = Plot.scale({
    color: { scheme: "viridis", domain: [0, count - 1], range: dark ? [0.3, 1] : [0, 0.85], type: "linear" },
  });
  return Array.from({ length: count }, (_, place) => ramp.apply(place) as string);
}

export function drawSeries(chart: SeriesChart, { width, dark, hidden, backdrop }: Look): Drawing {
  const { series, categories, percent } = chart;
  const colours = coloursFor(series.length, dark);
  const places = [...new Set(series.flatMap(({ points }) => points.map(([x]) => x)))].sort((a, b) => a - b);
  const [first = 0, last = 0] = [places[0], places.at(-1)];
  const gap = places.slice(1).reduce((least, x, index) => Math.min(least, x - (places[index] ?? 0)), last - first || 1);
  const padding = chart.style === "lines" ? (last - first || 1) / 80 : gap * 0.6;
  const tallest = series.reduce(
    (most, { points }) => points.reduce((top, [, y]) => Math.max(top, Math.abs(y)), most),
    0,
  );
  const marginLeft = 18 + widest(["100%", tick(Number(tallest.toPrecision(2)), percent)]);
  const room = width - marginLeft - MARGIN.right;
  const pixels = room / (last - first + 2 * padding); // for one unit of x
  const dotted = gap * pixels >= 7 && series.length <= palette(dark).length;

  const nameWidth = widest(categories.map((name) => clipped(name, 22)));
  const slanted = nameWidth + 6 > pixels && longest(categories) > 4;
  const marginBottom = (chart.x_label ? 40 : 26) + (slanted ? nameWidth * 0.6 : 0);
  const height = Math.round(Math.min(380, Math.max(230, width * 0.56)) + (slanted ? nameWidth * 0.6 : 0));

  const barWidth = Math.max(0.82 * gap, 1 / pixels) / series.length;
  const marks = series.map(({ points, spreads, exact }, index): Plot.Markish[] => {
    if (hidden?.has(index)) return [];
    const colour = colours[index];
    const strokeDasharray = exact ? undefined : "5 3";
    if (chart.style === "bars") {
      const left = ([x]: [number, number]) => x + barWidth * (index - series.length / 2);
      const outlined = !exact && barWidth * pixels > 14;
      return [
        Plot.rect(points, {
          x1: left,
          x2: (point: [number, number]) => left(point) + barWidth,
          y1: 0,
          y2: "1",
          fill: colour,
          fillOpacity: exact ? 1 : 0.55,
          stroke: outlined ? colour : undefined,
          strokeDasharray,
          inset: 0,
          insetRight: series.length > 1 && barWidth * pixels > 6 ? 1 : 0,
        }),
      ];
    }
    const symbol = SYMBOLS[index % SYMBOLS.length]?.[0];
    const dots = Plot.dot(points, {
      symbol,
      r: chart.style === "points" ? 5 : 2.6,
      stroke: colour,
      strokeWidth: 1,
      fill: exact ? colour : "none",
    });
    if (chart.style === "points") {
      const end = (sign: number) => points.map(([, y], place) => y + sign * (spreads[place] ?? 0));
      return [
        Plot.ruleX(points, {
          x: "0",
          y1: end(-1),
          y2: end(1),
          stroke: colour,
          strokeWidth: 2,
          strokeDasharray,
          marker: "tick",
        }),
        dots,
      ];
    }
    if (backdrop && !index) return [Plot.line(points, { stroke: colour, strokeWidth: 9, strokeOpacity: 0.35 })];
    return [
      chart.x_label === "outcome" && series.length <= 3
        ? Plot.areaY(points, { x: "0", y1: 0, y2: "1", fill: colour, fillOpacity: 0.07 })
        : null,
      Plot.line(points, { stroke: colour, strokeWidth: 2, strokeDasharray }),
      dotted || points.length === 1 ? dots : null,
    ];
  });

  // The first series matter most, so they are drawn last.
  const layers = [...marks.splice(0, backdrop ? 1 : 0), ...marks.reverse()].flat();
  const whiskers = series.map(({ intervals }, index) => {
    const shift = chart.style === "bars" ? barWidth * (index + 0.5 - series.length / 2) : 0;
    return intervals.length && !hidden?.has(index)
      ? Plot.ruleX(intervals, {
          x: ([x]: number[]) => (x ?? 0) + shift,
          y1: "1",
          y2: "2",
          stroke: chart.style === "lines" ? colours[index] : "currentColor",
          marker: dotted ? "tick" : undefined,
        })
      : null;
  });

  const x = {
    domain: [first - padding, last + padding],
    label: clipped(chart.x_label, 60),
    labelAnchor: "center",
    labelArrow: "none",
  } as const;
  const whole = places.every(Number.isInteger);
  const tickRoom = room / (widest([tick(first), tick(last), whole ? "00" : "0.000"]) + 24);
  const axis = categories.length
    ? {
        ticks: sample(categories.length, room / (slanted ? 18 : nameWidth + 6)),
        tickFormat: (place: number) => clipped(categories[place] ?? "", 22),
        tickRotate: slanted ? -35 : 0,
        tickSize: 0,
        tickPadding: 8,
      }
    : {
        ticks: whole ? Math.max(1, Math.min(tickRoom * 0.8, last - first)) : tickRoom * 0.8,
        tickFormat: (value: number) => tick(value),
        tickSize: 4,
      };
  const svg = Plot.plot({
    width,
    height,
    marginLeft,
    marginBottom,
    marginTop: MARGIN.top,
    marginRight: MARGIN.right,
    style: style(dark),
    x: { ...x, ...axis, type: "linear" },
    y: {
      type: "linear",
      label: chart.y_label,
      labelArrow: "none",
      grid: true,
      nice: true,
      ticks: 5,
      tickSize: 0,
      tickFormat: (value: number) => tick(value, percent),
    },
    marks: [percent || chart.style === "bars" ? Plot.ruleY([0], { strokeOpacity: 0.5 }) : null, ...layers, ...whiskers],
  });

  const scale = svg.scale("x");
  const stops = places.map((place): Stop => ({
    x: scale?.apply(place) as number,
    y: (MARGIN.top + height - marginBottom) / 2,
    width: chart.style === "bars" ? Math.max(2, gap * pixels) : 2,
    height: height - marginBottom - MARGIN.top,
    heading: categories[place] ?? `${chart.x_label} ${tick(place)}`,
    values: () =>
      series.flatMap(({ name, points, spreads, intervals, exact }, index) => {
        const at = points.findIndex(([each]) => each === place);
        const [point, spread] = [points[at], spreads[at]];
        if (!point || hidden?.has(index)) return [];
        const ends = intervals
          .find(([each]) => each === place)
          ?.slice(1)
          .map((end) => figure(end, percent));
        const interval = ends ? ` (${ends.join(" to ")})` : "";
        const text = `${exact ? "" : "≈ "}${figure(point[1], percent)}${interval}${spread ? ` ± ${figure(spread, false)}` : ""}`;
        return [{ name: series.length > 1 ? name : chart.y_label, colour: colours[index] ?? "", text }];
      }),
  }));
  const legend = (series.length > 1 ? sample(series.length, MOST_KEYS) : []).map((index) => ({
    series: index,
    name: series[index]?.name ?? "",
    colour: colours[index] ?? "",
    mark: chart.style === "lines" ? (dotted ? SYMBOLS[index % SYMBOLS.length]?.[1] : "━") : "■",
  }));
  return { svg: svg as SVGSVGElement, legend, stops };
}
