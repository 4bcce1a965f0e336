import { columnsSchema, driverNameSchema } from "../types.js";
import type { ScanDriver } from "./driver.js";

export const builtInDrivers = ["count", "copy"];

/** What `df.app.scanDriver` has registered. Names match in any letter case. */
export class DriverRegistry {
  private readonly drivers = new Map<string, { name: string; driver: ScanDriver }>();

  add<Item, Parameters>(name: string, driver: ScanDriver<Item, Parameters>): void {
    const fault = this.faultOf(name, driver);
    if (fault !== undefined) throw new TypeError(`The scan driver ${JSON.stringify(name)} ${fault}.`);
    this.drivers.set(name.toLowerCase(), { name, driver });
  }

  find(name: string): { name: string; driver: ScanDriver } | undefined {
    return this.drivers.get(name.toLowerCase());
  }

  names(): string[] {
    return [...this.drivers.values()].map(({ name }) => name);
  }

  /** Callers may be plain JavaScript. */
  private faultOf(name: string, driver: Partial<ScanDriver> | undefined): string | undefined {
    if (driverNameSchema.safeParse(name).data !== name) {
      return "needs a name of 1 to 128 characters, with no space at either end";
    }
    if (builtInDrivers.includes(name.toLowerCase())) return "has the name of a built-in driver";
    if (this.find(name)) return "is registered twice";
    if (typeof driver?.segment !== "function") return "needs a segment function";
    if (!["undefined", "function"].includes(typeof driver.followUp))
      return "has a followUp that is no function";
    if (!columnsSchema.optional().safeParse(driver.select).success)
      return "needs a list of columns as select";
    return undefined;
  }
}
