/** A page of the manual, as scripts/content.ts renders it. */
export interface Page {
  name: string;
  title: string;
  headings: { slug: string; text: string; depth: number }[];
  html: string;
}
