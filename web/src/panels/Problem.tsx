import { edit, editor, goTo } from "../editor/editor.ts";
import type { Fault } from "../engine/protocol.ts";

/** The hint, with a button for each spelling in it. */
function Hint({ hint, place, spellings = [] }: Fault) {
  let end = 0;
  const pieces = spellings.flatMap(({ offered, at, change }) => {
    const before = hint.slice(end, at);
    end = at + offered.length;
    const take = () => {
      if (place) edit(place.file, change);
      editor.focus();
    };
    return [
      before,
      <button class="spelling" title="Write this in the program" onClick={take}>
        {offered}
      </button>,
    ];
  });
  return <p class="hint">{[...pieces, hint.slice(end)]}</p>;
}

/** A `stale` fault is of an earlier text, so its places mean nothing now. */
export function Problem({ fault, stale }: { fault: Fault; stale?: boolean }) {
  const place = stale ? undefined : fault.place;
  return (
    <div class={stale ? "message stale" : "message error"}>
      <p>
        {stale && "Before your last edit: "}
        {place && (
          <button class="link" onClick={() => goTo(place)}>
            {place.file ? `${place.file}, line` : "Line"} {place.line}
          </button>
        )}{" "}
        <strong>{fault.message}</strong>
      </p>
      {fault.hint && <Hint {...fault} spellings={place && fault.spellings} />}
    </div>
  );
}
