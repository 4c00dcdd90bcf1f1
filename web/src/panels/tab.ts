import { signal } from "@preact/signals";

export const TABS = ["Results", "Sensitivity", "Explain", "Find dice", "Examples", "Reference", "Drafts"] as const;
export type Tab = (typeof TABS)[number];
export const tab = signal<Tab>("Results");

/** Go back to the results from a control that is about to vanish, without losing the keyboard's place. */
export function showResults() {
  tab.value = "Results";
  document.getElementById("tab-0")?.focus({ preventScroll: true });
  scrollTo(0, 0);
}
