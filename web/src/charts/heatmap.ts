// A grid of numbers as shades, or of choices as colours.
import * as Plot from "@observablehq/plot";
import type { HeatMap } from "../engine/protocol.ts";
import { type Drawing, type Look, type Stop, clipped, sample, style, widest } from "./drawing.ts";

type Cell = HeatMap["cells"][number];
const MOST_LETTERS = 14;

const widestName = (names: string[]) => widest(names.map((name) => clipped(name, MOST_LETTERS)));

function axis(names: string[], label: string, room: number): Plot.ScaleOptions {
  return {
    type: "linear",
    domain: [-0.5, names.length - 0.5],
    ticks: sample(names.length, room),
    tickFormat: (place: number) => clipped(names[place] ?? "", MOST_LETTERS),
    tickSize: 0,
    tickPadding: 7,
    label: clipped(label, 60),
    labelArrow: "none",
  };
}

export function drawHeatMap({ columns, rows, cells, key, x_label, y_label }: HeatMap, { width, dark }: Look): Drawing {
  const margins = { marginTop: 28, marginRight: 14, marginBottom: 42, marginLeft: 20 + widestName(rows) };
  const room = width - margins.marginLeft - margins.marginRight;
  const cellWidth = room / columns.length;
  const cellHeight = Math.min(44, Math.max(240, Math.min(420, room)) / rows.length);
  const worded = cellHeight >= 15 && cellWidth >= widest(cells.map(({ text }) => text)) + 6;
  const svg = Plot.plot({
    width,
    height: cellHeight * rows.length + margins.marginTop + margins.marginBottom,
    ...margins,
    style: style(dark),
    color: { type: "identity" },
    x: { ...axis(columns, x_label, room / (widestName(columns) + 10)), labelAnchor: "center" },
    y: { ...axis(rows, y_label, (cellHeight * rows.length) / 17), reverse: true, labelAnchor: "top" },
    marks: [
      Plot.rect(cells, {
        x1: ({ x }: Cell) => x - 0.5,
        x2: ({ x }: Cell) => x + 0.5,
        y1: ({ y }: Cell) => y - 0.5,
        y2: ({ y }: Cell) => y + 0.5,
        fill: "colour",
        inset: Math.min(cellWidth, cellHeight) > 12 ? 0.5 : 0,
        shapeRendering: "crispEdges",
      }),
      worded ? Plot.text(cells, { x: "x", y: "y", text: "text", fill: "ink", fontSize: 11 }) : null,
    ],
  });
  const [across, down] = [svg.scale("x"), svg.scale("y")];
  const stops = cells.map(({ x, y, colour, text }): Stop => ({
    x: across?.apply(x) as number,
    y: down?.apply(y) as number,
    width: cellWidth,
    height: cellHeight,
    heading: `${y_label && `${y_label} ${rows[y] ?? ""}, `}${x_label} ${columns[x] ?? ""}`,
    values: () => [{ name: "", colour, text }],
  }));
  return { svg: svg as SVGSVGElement, legend: key, stops };
}
