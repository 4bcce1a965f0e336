import type { TokenCredential } from "@azure/identity";
import type { Identity } from "../settings/connection.js";
import { StorageUnavailableError } from "./errors.js";

export type CredentialFactory = (identity: Identity) => TokenCredential | Promise<TokenCredential>;

/** Loaded late: the package is large, and most apps connect with a key. */
export const azureCredential: CredentialFactory = async ({ managed, clientId, resourceId, objectId }) => {
  const { DefaultAzureCredential, ManagedIdentityCredential } = await import("@azure/identity");
  if (objectId !== undefined) return new ManagedIdentityCredential({ objectId });
  if (resourceId !== undefined) {
    return managed
      ? new ManagedIdentityCredential({ resourceId })
      : new DefaultAzureCredential({ managedIdentityResourceId: resourceId });
  }
  return managed
    ? new ManagedIdentityCredential({ clientId })
    : new DefaultAzureCredential({ managedIdentityClientId: clientId });
};

/** Makes the real credential when the first token is asked for. */
export function lazyCredential(
  setting: string,
  identity: Identity,
  factory: CredentialFactory,
): TokenCredential {
  let credential: ReturnType<CredentialFactory> | undefined;
  return {
    async getToken(scopes, options) {
      try {
        return await (await (credential ??= factory(identity))).getToken(scopes, options);
      } catch (error) {
        const cause = error instanceof Error ? error.name : "unknown error";
        throw new StorageUnavailableError(
          `the connection ${setting}`,
          `its identity got no access token (${cause})`,
        );
      }
    },
  };
}
