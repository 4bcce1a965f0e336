import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";

export interface ConsolePage {
  readonly html: string;
  readonly headers: Readonly<Record<string, string>>;
}

function sourceOf(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

/** One document with no data in it. Its policy lets it run only its own script, and call only this app. */
export async function consolePage(): Promise<ConsolePage> {
  const bundled = (name: string): Promise<string> => readFile(new URL(name, import.meta.url), "utf8");
  const [script, style] = await Promise.all([bundled("main.js"), bundled("style.css")]);
  const policy = [
    "default-src 'none'",
    `script-src ${sourceOf(script)}`,
    `style-src ${sourceOf(style)}`,
    "img-src data:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ];
  const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Respool</title>
<link rel="icon" href="data:,">
<style>${style}</style>
<body>
<script type="module">${script}</script>
</body>
</html>
`;
  const headers = {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": policy.join("; "),
    "referrer-policy": "no-referrer",
  };
  return { html, headers };
}
