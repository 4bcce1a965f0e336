import { expect, test, vi } from "vitest";
import { readConnection } from "../../lib/settings/connection.js";
import { azureCredential } from "../../lib/storage/identity.js";

// The real credentials would contact Azure.
vi.mock("@azure/identity", () => ({
  ManagedIdentityCredential: class {
    constructor(readonly managed: object) {}
  },
  DefaultAzureCredential: class {
    constructor(readonly chain: object) {}
  },
}));

async function credentialOf(parts: Record<string, string>): Promise<unknown> {
  const settings = Object.entries({ accountName: "acct", ...parts }).map(([part, text]) => [
    `Store__${part}`,
    text,
  ]);
  const { access } = readConnection("Store", Object.fromEntries(settings));
  return access.kind === "identity" && azureCredential(access.identity);
}

const credential = "managedidentity";

test.for([
  [{ credential }, { managed: {} }],
  [{ credential, clientId: "id" }, { managed: { clientId: "id" } }],
  [{ credential, managedIdentityClientId: "id" }, { managed: { clientId: "id" } }],
  [{ credential, managedIdentityResourceId: "/id" }, { managed: { resourceId: "/id" } }],
  [{ credential, managedIdentityObjectId: "id" }, { managed: { objectId: "id" } }],
  [{ clientId: "id" }, { chain: { managedIdentityClientId: "id" } }],
  [{ managedIdentityResourceId: "/id" }, { chain: { managedIdentityResourceId: "/id" } }],
] as const)("%j selects the identity that the Functions host would", async ([parts, expected]) => {
  expect(await credentialOf(parts)).toEqual(expected);
});

test("an identity that is named in two ways is refused, as by the Functions host", async () => {
  const parts = { credential, clientId: "id", managedIdentityResourceId: "/id" };
  await expect(credentialOf(parts)).rejects.toThrow("Store names its identity in more than one way");
});
