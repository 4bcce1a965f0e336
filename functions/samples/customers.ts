import { app } from "@azure/functions";
import { currentApp } from "../../lib/app/current.js";

const regions = 25;
const customersInRegion = 100;

/** Fills a table to scan. */
app.http("sample-customers", {
  methods: ["POST"],
  route: "samples/customers",
  authLevel: "function",
  async handler() {
    const table = (await currentApp()).hubs.own.storage.table("SampleCustomers");
    await table.create();
    for (let region = 0; region < regions; region++) {
      const rows = Array.from({ length: customersInRegion }, (_, n) => ({
        partitionKey: `region-${region}`,
        rowKey: `customer-${n}`,
        cells: { Orders: n },
      }));
      await table.transact(rows.map((row) => ({ kind: "upsert", row })));
    }
    return { jsonBody: { table: table.name, rows: regions * customersInRegion } };
  },
});
