import js from "@eslint/js";
import { defineConfig, includeIgnoreFile } from "eslint/config";
import reactHooks from "eslint-plugin-react-hooks";
import { fileURLToPath } from "node:url";
import tseslint from "typescript-eslint";

// Imports run one way. Each folder of lib/ names the folders that it may import.
const foundation = ["util", "api", "settings", "history", "storage"];
const mayImport = {
  util: [],
  api: ["util", "history"],
  routing: ["util"],
  settings: ["util", "api", "history"],
  history: ["util"],
  storage: ["util", "settings"],
  hub: foundation,
  scan: ["util", "api", "storage"],
  instances: [...foundation, "hub", "scan"],
  engine: [...foundation, "hub", "instances"],
  repair: [...foundation, "hub", "scan", "instances", "engine"],
  http: [...foundation, "hub", "scan", "instances", "engine", "repair", "console"],
  app: [...foundation, "routing", "hub", "scan", "instances", "engine", "repair", "http"],
  local: ["util", "routing", "settings", "storage"],
  console: ["util", "api", "history"],
  verify: [...foundation, "engine", "repair", "app", "local"],
  cli: ["util", "api", "history", "routing", "settings", "local"],
};

function only(allowed, own) {
  const refused = [...Object.keys(mayImport), "functions"].filter((f) => f !== own && !allowed.includes(f));
  const patterns = [
    { regex: `^\\.\\./(.*/)?(${refused.join("|")})/`, message: "Imports run one way: see eslint.config.js." },
    { regex: "^(\\.\\./)+(lib/)?index\\.js$", message: "The package's entry is on top of everything." },
  ];
  return { "no-restricted-imports": ["error", { patterns }] };
}

export default defineConfig(
  includeIgnoreFile(fileURLToPath(new URL(".gitignore", import.meta.url))),
  js.configs.recommended,
  tseslint.configs.recommended,
  { rules: { "no-undef": "off", "require-yield": "off" } },
  {
    files: ["lib/**/*.{ts,tsx}", "functions/**/*.ts"],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "@typescript-eslint/no-confusing-void-expression": [
        "error",
        { ignoreArrowShorthand: true, ignoreVoidReturningFunctions: true },
      ],
      "@typescript-eslint/switch-exhaustiveness-check": [
        "error",
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  Object.entries(mayImport).map(([own, allowed]) => ({
    files: [`lib/${own}/**/*.{ts,tsx}`],
    rules: only(allowed, own),
  })),
  {
    // The console's bundle must not take in zod, and the command line starts faster without it.
    files: ["lib/cli/**/*.ts", "lib/console/**/*.{ts,tsx}", "lib/api/*.ts"],
    rules: {
      "@typescript-eslint/no-import-type-side-effects": "error",
      "@typescript-eslint/no-restricted-imports": [
        "error",
        { patterns: [{ regex: "^zod$|/replies/", allowTypeImports: true }] },
      ],
    },
  },
  {
    files: ["lib/console/browser/**/*.{ts,tsx}"],
    plugins: { "react-hooks": reactHooks },
    rules: { "react-hooks/rules-of-hooks": "error", "react-hooks/exhaustive-deps": "error" },
  },
  { files: ["functions/*.ts"], rules: only([...mayImport.app, "app"], "functions") },
);
