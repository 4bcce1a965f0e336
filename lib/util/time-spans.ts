const unitMs: Readonly<Record<string, number>> = { m: 60_000, h: 3_600_000, d: 86_400_000 };

/** The milliseconds of a span such as `90m`, `2h` or `7d`. Nothing for any other text. */
export function spanIn(text: string): number | undefined {
  const [, count, unit = ""] = /^\s*(\d{1,5})\s*([mhd])\s*$/i.exec(text) ?? [];
  return count === undefined ? undefined : Number(count) * (unitMs[unit.toLowerCase()] ?? NaN);
}

const units: readonly [name: string, milliseconds: number][] = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
];

/** Such as `1.5 s`. Two clocks can put an end just before its start, which counts as no time. */
export function formatSpan(milliseconds: number): string {
  const length = Math.max(0, Math.round(milliseconds));
  const [name, size] = units.find(([, each]) => length >= each) ?? ["ms", 1];
  return `${Number((length / size).toFixed(1))} ${name}`;
}
