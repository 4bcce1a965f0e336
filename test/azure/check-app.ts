import { DeployedApp } from "./deployed-app.js";

/** Runs before any scenario. It exits, because Vitest would bury a thrown message in a stack and a summary. */
export default async function checkApp(): Promise<void> {
  try {
    await new DeployedApp(process.env).check();
  } catch (error) {
    console.error([error.message, error.remedy].filter(Boolean).join(" "));
    process.exit(1);
  }
}
