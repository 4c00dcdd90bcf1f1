// The name under which this tab writes drafts. It lasts through a reload.
const KEY = "diceql.writer";

export const randomName = () => crypto.getRandomValues(new BigUint64Array(1)).join();

// A duplicated tab gets a copy of sessionStorage, so the name is there only between one page and the next.
function take(): string | null {
  try {
    const left = sessionStorage.getItem(KEY);
    sessionStorage.removeItem(KEY);
    return left;
  } catch {
    return null; // the browser forbids storage
  }
}

export const WRITER = take() ?? randomName();

addEventListener("pageshow", take);
addEventListener("pagehide", () => {
  try {
    sessionStorage.setItem(KEY, WRITER);
  } catch {
    // The next page takes a new name, which costs only a copy of the draft.
  }
});
