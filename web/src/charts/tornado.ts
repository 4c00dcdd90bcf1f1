// For each number, bars from the result as it is to where a move down and a move up take it.
import * as Plot from "@observablehq/plot";
import type { Tornado } from "../engine/protocol.ts";
import { type Drawing, type Look, type Stop, figure, fitted, palette, style, tick, widest } from "./drawing.ts";

const ROW = 34;
const MOVES = ["down", "up"] as const;

export function drawTornado(
  { names, ends, centre, x_label, caption }: Tornado,
  { width, dark, hidden }: Look,
): Drawing {
  const labels = names.map((name) => fitted(name, 0.4 * width));
  const margins = { marginTop: 8, marginRight: 20, marginBottom: 42, marginLeft: 14 + widest(labels) };
  const [percent, colours] = [x_label.endsWith("%"), palette(dark)];
  const legend = MOVES.map((name, series) => ({ name, colour: colours[series] ?? "", series }));
  const bars = legend.flatMap(({ colour, series }) =>
    hidden?.has(series) ? [] : ends.map((pair, row) => ({ colour, x: pair[series], y: row + 0.36 * (series - 1) })),
  );
  const reach = Math.max(...ends.flat().map((end) => Math.abs(end - centre))) || 1;
  const svg = Plot.plot({
    width,
    height: ROW * names.length + margins.marginTop + margins.marginBottom,
    ...margins,
    style: style(dark),
    color: { type: "identity" },
    x: {
      domain: [centre - 1.05 * reach, centre + 1.05 * reach],
      label: x_label.replace(", %", ""),
      labelAnchor: "center",
      labelArrow: "none",
      grid: true,
      ticks: Math.max(2, (width - margins.marginLeft) / 90),
      tickFormat: (value: number) => tick(value, percent),
    },
    y: {
      type: "linear",
      domain: [names.length - 0.5, -0.5],
      label: null,
      ticks: names.map((_, row) => row),
      tickFormat: (row: number) => labels[row] ?? "",
      tickSize: 0,
    },
    marks: [
      Plot.rect(bars, { x1: centre, x2: "x", y1: "y", y2: ({ y }: { y: number }) => y + 0.36, fill: "colour" }),
      Plot.ruleX([centre]),
    ],
  });
  const stops = names.map((heading, row): Stop => ({
    x: width / 2,
    y: margins.marginTop + ROW * (row + 0.5),
    width,
    height: ROW,
    heading,
    values: () =>
      legend.map(({ name, colour, series }) => ({
        name,
        colour,
        text: (caption && "≈ ") + figure(ends[row]?.[series] ?? centre, percent),
      })),
  }));
  return { svg: svg as SVGSVGElement, legend, stops };
}
