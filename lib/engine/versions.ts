import type { Versioning } from "../settings/settings.js";

/** As .NET's `Version` reads it: two to four numbers, where a missing one is less than 0. */
function numbersIn(version: string): number[] | undefined {
  const parts = version.split(".");
  if (parts.length < 2 || parts.length > 4 || !parts.every((part) => /^\s*\d+\s*$/.test(part)))
    return undefined;
  return [0, 1, 2, 3].map((place) => Number(parts[place] ?? -1));
}

/** The official runtime's order. What is not numbers with dots is compared as text, so "10" comes before "9". */
function isNewer(version: string, than: string): boolean {
  const [ours, theirs] = [numbersIn(version), numbersIn(than)];
  if (!ours || !theirs) return version.trim() !== "" && version.toUpperCase() > than.toUpperCase();
  const differences = ours.map((number, place) => number - (theirs[place] ?? 0));
  return (differences.find((difference) => difference !== 0) ?? 0) > 0;
}

/** Why an instance of this version waits for another deployment, if it does. */
export function versionRejection(
  versioning: Versioning | undefined,
  version: string | undefined,
): string | undefined {
  return versioning?.failure === "Reject" ? versionMismatch(versioning, version) : undefined;
}

/** Why this app does not run instances of this version, if it does not. */
export function versionMismatch(
  { defaultVersion = "", match }: Versioning,
  version = "",
): string | undefined {
  const fits =
    match === "None" || (match === "Strict" ? version === defaultVersion : !isNewer(version, defaultVersion));
  if (fits) return undefined;
  const named = (text: string): string => (text === "" ? "no version" : `version "${text}"`);
  return `It has ${named(version)}, the app has ${named(defaultVersion)}, and versionMatchStrategy is ${match}.`;
}
