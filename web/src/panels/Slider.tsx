import { useId } from "preact/hooks";
import { change, project } from "../documents/current.ts";
import { type Setting, setNumber, settings } from "../editor/editor.ts";

const MOST_SLIDERS = 40;

/** Room on both sides of a number. */
function rangeFor(value: number, places: number) {
  const reach = places && Math.abs(value) < 1 ? 1 : Math.max(10, 2 * Math.ceil(Math.abs(value)));
  return { min: value > 0 ? 0 : -reach, max: reach };
}

function Slider({ setting }: { setting: Setting }) {
  const id = useId();
  const { name, written } = setting;
  const plain = written.replace(/^[−–]/, "-").replaceAll("_", "");
  const [value, places] = [Number(plain), plain.split(".")[1]?.length ?? 0];
  if (!written || !(Math.abs(value) < 1e15) || places > 12) return null;
  // The range follows a number that is typed, and stays put while the slider moves.
  const kept = project.value.ranges.find((range) => range.name === name && range.written === written);
  const { min, max } = kept ?? rangeFor(value, places);
  const move = (to: number) => {
    const moved = { name, written: to.toFixed(places), min, max };
    setNumber(setting, moved.written);
    const isLive = (range: typeof moved) =>
      settings.value.some((each) => each.name === range.name && each.written === range.written);
    change({ ranges: [...project.value.ranges.filter(isLive), moved] });
  };
  return (
    <>
      <label for={id}>{name}</label>
      <input
        id={id}
        type="range"
        min={min}
        max={max}
        step={10 ** -places}
        value={value}
        onInput={({ currentTarget }) => move(currentTarget.valueAsNumber)}
      />
      <span aria-hidden="true" title={written}>
        {written}
      </span>
    </>
  );
}

export function Sliders() {
  return settings.value.length ? (
    <div class="card sliders" role="group" aria-label="Named numbers">
      {settings.value.slice(0, MOST_SLIDERS).map((setting) => (
        <Slider key={`${setting.file} ${setting.index}`} setting={setting} />
      ))}
    </div>
  ) : null;
}
