import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { project } from "../documents/current.ts";
import { download } from "../documents/files.ts";
import type { Chart } from "../engine/protocol.ts";
import { dark } from "../theme.ts";
import { type Key, type Stop, px } from "./drawing.ts";
import { draw, pngPicture, svgPicture } from "./pictures.ts";

const MOST_VALUES = 14;
const STEPS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

function nearest(stops: Stop[], x: number, y: number): Stop | undefined {
  const distance = (stop: Stop) => (stop.x - x) ** 2 + (stop.y - y) ** 2;
  return stops.reduce((best, stop) => (best && distance(best) <= distance(stop) ? best : stop), stops[0]);
}

function afterKey(stops: Stop[], from: Stop | undefined, key: string): Stop | undefined {
  const [dx, dy] = STEPS[key] ?? [0, 0];
  if (key === "End") return stops.at(-1);
  if (key === "Home" || !from) return stops[0];
  const ahead = stops.filter(({ x, y }) => (x - from.x) * dx + (y - from.y) * dy > 0);
  return nearest(ahead, from.x, from.y) ?? from;
}

function Readout({ stop, width }: { stop: Stop; width: number }) {
  const values = stop.values();
  const gap = Math.min(stop.width / 2 + 10, 30);
  const side =
    stop.width === width
      ? { right: 0 }
      : stop.x > width / 2
        ? { right: px(width - stop.x + gap) }
        : { left: px(stop.x + gap) };
  const top = px(stop.y - stop.height / 2);
  return (
    <>
      <div
        class="cursor"
        style={{ left: px(stop.x - stop.width / 2), top, width: px(stop.width), height: px(stop.height) }}
      />
      <div class="readout" style={{ ...side, top }}>
        <strong>{stop.heading}</strong>
        {values.slice(0, MOST_VALUES).map(({ name, colour, text }) => (
          <div>
            <i style={{ background: colour }} /> <span>{name}</span> <b>{text}</b>
          </div>
        ))}
        {values.length > MOST_VALUES && <div>and {values.length - MOST_VALUES} more</div>}
      </div>
    </>
  );
}

export function Badge({ exact, sampled }: { exact: boolean; sampled: boolean }) {
  return exact ? null : <span class="badge">≈ {sampled ? "simulated" : "not exact"}</span>;
}

function Legend({ keys, hidden, toggle }: { keys: Key[]; hidden: Set<number>; toggle: (series: number) => void }) {
  return (
    <ul class="legend" aria-label="Legend">
      {keys.map(({ name, colour, mark = "■", series }) => {
        const key = [<i aria-hidden="true" style={{ color: colour }} data-mark={mark} />, name];
        return (
          <li>
            {series === undefined ? (
              key
            ) : (
              <button title="Show or hide" aria-pressed={!hidden.has(series)} onClick={() => toggle(series)}>
                {key}
              </button>
            )}
          </li>
        );
      })}
    </ul>
  );
}

interface Props {
  chart: Chart;
  exact: boolean;
  sampled: boolean;
  backdrop?: boolean;
}

export function Figure({ chart, exact, sampled, backdrop }: Props) {
  const holder = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  const [stop, setStop] = useState<Stop>();
  // What is hidden stays so only while the chart has the same series.
  const names = "series" in chart ? chart.series.map(({ name }) => name).join("\n") : "";
  const [choice, setChoice] = useState({ names, hidden: new Set<number>() });
  const hidden = choice.names === names ? choice.hidden : new Set<number>();
  const toggle = (series: number) => {
    const others = new Set(hidden);
    setChoice({ names, hidden: others.delete(series) ? others : others.add(series) });
  };
  const look = { dark: dark.value, hidden, backdrop };
  const drawing = useMemo(
    () => (width ? draw(chart, { ...look, width }) : undefined),
    [chart, width, look.dark, choice],
  );
  const stops = drawing?.stops ?? [];

  // Measured before the first paint, so that what is under the chart doesn't jump.
  useLayoutEffect(() => {
    const measure = () => setWidth((before) => holder.current?.clientWidth || before);
    const observer = new ResizeObserver(measure);
    if (holder.current) observer.observe(holder.current);
    measure();
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (drawing) holder.current?.replaceChildren(drawing.svg);
    setStop(undefined);
  }, [drawing]);

  const point = ({ clientX, clientY }: PointerEvent) => {
    const box = holder.current?.getBoundingClientRect();
    if (box) setStop(nearest(stops, clientX - box.left, clientY - box.top));
  };
  const press = (event: KeyboardEvent) => {
    if (event.key === "Escape") setStop(undefined);
    if (!/^(Arrow.*|Home|End)$/.test(event.key) || event.altKey) return;
    event.preventDefault();
    setStop(afterKey(stops, stop, event.key));
  };
  const save = async (suffix: "svg" | "png") => {
    download(project.value, suffix, await (suffix === "svg" ? svgPicture : pngPicture)(chart, look));
  };

  return (
    <figure>
      <header>
        <div class="key">
          {chart.title && <h3 title={chart.title}>{chart.title}</h3>}
          <Badge exact={exact} sampled={sampled} />
          {!!drawing?.legend.length && <Legend keys={drawing.legend} hidden={hidden} toggle={toggle} />}
        </div>
        {(["svg", "png"] as const).map((suffix) => (
          <button
            class="quiet small"
            aria-label={`Download this chart as ${suffix.toUpperCase()}`}
            onClick={() => void save(suffix)}
          >
            {suffix.toUpperCase()}
          </button>
        ))}
      </header>
      <div
        class="plot"
        role="application"
        aria-roledescription="chart"
        aria-label={`${chart.title || "Chart"}: ${chart.y_label} by ${chart.x_label || "result"}. Arrow keys read the values.`}
        tabIndex={0}
        onPointerMove={point}
        onPointerDown={point}
        onPointerLeave={({ pointerType }) => pointerType === "mouse" && setStop(undefined)}
        onBlur={() => setStop(undefined)}
        onKeyDown={press}
      >
        <div ref={holder} aria-hidden="true" />
        <div aria-live="polite" aria-atomic="true">
          {stop && <Readout stop={stop} width={width} />}
        </div>
      </div>
      {chart.caption && <figcaption>{chart.caption}</figcaption>}
    </figure>
  );
}
