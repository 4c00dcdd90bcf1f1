// Drawing a chart, and a picture of it that stands alone, with its title, legend and caption.
import type { Chart } from "../engine/protocol.ts";
import { type Drawing, FONT, type Look, fitted, ink, paper, widthOf } from "./drawing.ts";
import { drawHeatMap } from "./heatmap.ts";
import { drawSeries } from "./series.ts";
import { drawTornado } from "./tornado.ts";

const WIDTH = 840;
const PAD = 20;
const ROOM = (WIDTH - 2 * PAD) * 0.95; // the picture may be opened where fonts are wider
const LINE = 20;
const PNG_SCALE = 2;

export function draw(chart: Chart, look: Look): Drawing {
  if (chart.style === "tornado") return drawTornado(chart, look);
  return chart.style === "map" ? drawHeatMap(chart, look) : drawSeries(chart, look);
}

/** Lines break at spaces, or anywhere in a script that has none. */
function linesOf(text: string): string[] {
  const lines = [""];
  for (const word of text.match(/[!-\u2e7f]{1,40} *|\S */gu) ?? []) {
    const last = lines.pop() ?? "";
    lines.push(...(widthOf(last + word) > ROOM ? [last, word] : [last + word]));
  }
  return lines.filter(Boolean);
}

function element(name: string, attributes: Record<string, string | number>, ...children: (Node | string)[]) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, String(value));
  made.append(...children);
  return made;
}

export function svgPicture(chart: Chart, look: Omit<Look, "width">): Blob {
  const { dark, hidden } = look;
  const { svg, legend } = draw(chart, { ...look, width: WIDTH - 2 * PAD });
  const parts: SVGElement[] = [];
  let y = PAD;
  if (chart.title)
    parts.push(
      element(
        "text",
        { x: PAD, y: (y += LINE) - 6, "font-size": 15, "font-weight": 600 },
        fitted(chart.title, ROOM, 15, 600),
      ),
    );
  let x = WIDTH;
  for (const { name, colour, mark = "■", series = -1 } of legend) {
    if (hidden?.has(series)) continue;
    const text = fitted(name, ROOM - 60, 13);
    const width = 16 + 1.1 * widthOf(`${mark} ${text}`, 13);
    if (x + width > WIDTH - PAD) [x, y] = [PAD, y + LINE];
    parts.push(element("text", { x, y }, element("tspan", { fill: colour }, mark), ` ${text}`));
    x += width;
  }
  svg.setAttribute("x", String(PAD));
  svg.setAttribute("y", String((y += 10)));
  y += svg.height.baseVal.value;
  for (const line of linesOf(chart.caption))
    parts.push(element("text", { x: PAD, y: (y += LINE), "font-size": 12 }, line));
  const size = { width: WIDTH, height: Math.ceil(y + PAD) };
  const root = {
    ...size,
    viewBox: `0 0 ${size.width} ${size.height}`,
    "font-family": FONT,
    "font-size": 13,
    fill: ink(dark),
  };
  const whole = element("svg", root, element("rect", { ...size, fill: paper(dark) }), svg, ...parts);
  return new Blob([new XMLSerializer().serializeToString(whole)], { type: "image/svg+xml" });
}

export async function pngPicture(chart: Chart, look: Omit<Look, "width">): Promise<Blob> {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(svgPicture(chart, look)) });
  await image.decode();
  const canvas = new OffscreenCanvas(PNG_SCALE * image.width, PNG_SCALE * image.height);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return canvas.convertToBlob();
}
