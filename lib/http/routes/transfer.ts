import { exportLimits } from "../../api/export-limits.js";
import { exportSchema, importPlanSchema } from "../../api/replies/exports.js";
import { readExport } from "../../repair/transfer/document.js";
import { exportFamily } from "../../repair/transfer/export-family.js";
import { conflict } from "../../util/errors.js";
import { operationAccepted, operationReplies } from "../jobs.js";
import { flag } from "../request/fields.js";
import { reasonField } from "../request/reason.js";
import { dryRun, pollingQuery } from "../request/shared-fields.js";
import { ok, param, route } from "../route.js";

export const transferRoutes = [
  route({
    name: "respool_export",
    method: "GET",
    route: "instances/{instanceId}/export",
    group: "read",
    summary: "An instance and its descendants as one document, with all their payloads.",
    query: { descendants: flag.optional().describe("False gives the instance alone.") },
    replies: { 200: exportSchema },
    handle: async (call) => ok(await exportFamily(call.hub, param(call, "instanceId"), call.query)),
  }),
  route({
    name: "respool_import",
    method: "POST",
    route: "imports",
    group: "repair",
    summary: "Brings an export into Respool's own hub. What had not ended arrives Suspended.",
    query: { dryRun, ...reasonField, ...pollingQuery },
    payload: "An export.",
    document: { schema: exportSchema, mostBytes: exportLimits.fileBytes },
    replies: operationReplies(importPlanSchema),
    async handle(call) {
      const { hub, query, payload = "null" } = call;
      const { operations } = call.services;
      if (hub.kind !== "own") {
        const message = `Hub ${hub.alias} is attached, and only Respool's own hub takes an import.`;
        throw conflict(
          "own-hub-only",
          message,
          "Name no hub: leave out --hub, RESPOOL_TASK_HUB or ?taskHub=.",
        );
      }
      const family = readExport(JSON.parse(payload));
      if (query.dryRun) return ok({ plan: await operations.planImport(family) });
      return operationAccepted(call, (origin) => operations.import(family, query.reason, origin));
    },
  }),
];
