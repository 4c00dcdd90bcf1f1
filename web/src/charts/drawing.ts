// What every kind of chart shares.

export interface Look {
  width: number;
  dark: boolean;
  /** The series that are left out. */
  hidden?: Set<number>;
  /** Whether the first series is a target, which lies pale and broad under the others. */
  backdrop?: boolean;
}

/** A place that the pointer or the arrow keys can stop at, in pixels, with the values there. */
export interface Stop {
  x: number;
  y: number;
  /** The area to light up. */
  width: number;
  height: number;
  heading: string;
  values: () => { name: string; colour: string; text: string }[];
}

export interface Key {
  name: string;
  colour: string;
  mark?: string;
  /** Where it can be hidden. */
  series?: number;
}

export interface Drawing {
  svg: SVGSVGElement;
  legend: Key[];
  stops: Stop[];
}

export const px = (length: number) => `${length}px`;

export const FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, sans-serif";
const ruler = new OffscreenCanvas(1, 1).getContext("2d");

export function widthOf(text: string, size = 12, weight = 400): number {
  if (!ruler) return size * text.length;
  ruler.font = `${weight} ${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

export const widest = (texts: string[]) => [...new Set(texts)].reduce((most, text) => Math.max(most, widthOf(text)), 0);

/** Cut short, if it is wider than `room`. */
export function fitted(text: string, room: number, size?: number, weight?: number): string {
  let most = Math.min(200, Array.from(text).length);
  while (most > 2 && widthOf(clipped(text, most), size, weight) > room) most--;
  return clipped(text, most);
}

// Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
const ON_LIGHT = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555"];
const ON_DARK = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#bbbbbb"];
export const palette = (dark: boolean) => (dark ? ON_DARK : ON_LIGHT);

export const paper = (dark: boolean) => (dark ? "#1b1e24" : "#ffffff");
export const ink = (dark: boolean) => (dark ? "#c5cad3" : "#42474f");
export const style = (dark: boolean) => ({ fontFamily: FONT, fontSize: "12px", color: ink(dark), overflow: "visible" });

export function clipped(text: string, most: number): string {
  const characters = Array.from(text);
  return characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : text;
}

export const longest = (texts: string[]) => texts.reduce((most, text) => Math.max(most, text.length), 0);

/** The places of an even sample of `count` things, of which `room` fit. */
export function sample(count: number, room: number): number[] {
  const least = count / Math.max(1, room);
  const step =
    [1, 2, 5, 10]
      .map((factor) => factor * 10 ** Math.floor(Math.log10(Math.max(1, least))))
      .find((each) => each >= least) ?? 1;
  return Array.from({ length: Math.ceil(count / step) }, (_, place) => place * step);
}

/** A drawn height as text. */
export function figure(value: number, percent: boolean): string {
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e15)) return value.toExponential(2).replace("+", "") + (percent ? "%" : "");
  if (!percent)
    return value.toLocaleString("en", size < 1000 ? { maximumSignificantDigits: 6 } : { maximumFractionDigits: 2 });
  if (value >= 99.995 && value < 100) return ">99.99%";
  return `${size && size < 0.01 ? value.toPrecision(2) : value.toFixed(2)}%`;
}

export function tick(value: number, percent = false): string {
  const size = Math.abs(value);
  const text =
    size && (size < 1e-5 || size >= 1e10)
      ? Number(value.toPrecision(10)).toExponential()
      : String(Number(value.toPrecision(12)));
  return text.replace("+", "").replace(/^-/, "−") + (percent ? "%" : "");
}
