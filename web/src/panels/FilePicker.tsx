import { useRef } from "preact/hooks";

export function FilePicker({
  take,
  look,
  children,
}: {
  take: (files: File[]) => void;
  look?: string;
  children: string;
}) {
  const input = useRef<HTMLInputElement>(null);
  const picked = () => {
    if (!input.current?.files?.length) return;
    take([...input.current.files]);
    input.current.value = ""; // so that the same file can be opened again
  };
  return (
    <>
      <button type="button" class={look} onClick={() => input.current?.click()}>
        {children}
      </button>
      <input ref={input} type="file" multiple hidden onChange={picked} />
    </>
  );
}
