export interface BenchOptions {
  readonly repeats: number;
  /** Sizes that take seconds: a check of the benchmark itself, whose figures mean little. */
  readonly small: boolean;
}

/** By nearest rank, but for the median of an even count, which lies between the middle two. */
export function percentile(values: readonly number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const rank = share * sorted.length;
  const at = (place: number) => sorted[Math.max(place, 1) - 1]!;
  return share === 0.5 && Number.isInteger(rank) ? (at(rank) + at(rank + 1)) / 2 : at(Math.ceil(rank));
}

export const median = (values: readonly number[]) => percentile(values, 0.5);

/** Three significant digits, or a whole number if it is longer. */
export function figure(value: number): string {
  const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString("en-US", digits);
}

/** The median, then the least and the most. */
export function spread(values: readonly number[]): string {
  const range = ` (${figure(Math.min(...values))}–${figure(Math.max(...values))})`;
  return figure(median(values)) + (values.length > 1 ? range : "");
}

export const verdict = (met: boolean) => (met ? "met" : "**missed**");

/** In Markdown. The first row's keys are the headings. */
export function printTable(title: string, rows: readonly object[]): void {
  const headings = Object.keys(rows[0]!);
  const text = (cell: unknown) => (typeof cell === "number" ? figure(cell) : String(cell));
  const lines = [headings, headings.map(() => "---"), ...rows.map((row) => Object.values(row).map(text))];
  console.log(`\n### ${title}\n\n${lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n")}`);
}
