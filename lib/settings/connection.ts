import { invalid, type RespoolError } from "../util/errors.js";

export type Environment = Readonly<Record<string, string | undefined>>;
export type Service = "table" | "queue" | "blob";

export interface Identity {
  /** Otherwise the default chain of credentials, which also finds a developer's own login. */
  readonly managed: boolean;
  /** At most one of these three picks a user-assigned identity. */
  readonly clientId?: string;
  readonly resourceId?: string;
  readonly objectId?: string;
}

export type Access =
  | { readonly kind: "key"; readonly accountName: string; readonly key: string }
  | { readonly kind: "sas"; readonly signature: string }
  | { readonly kind: "identity"; readonly identity: Identity };

export interface Connection {
  /** Equal for two connections to one account. Holds no credential. */
  readonly account: string;
  /** With no query and no final slash. A connection may leave services out. */
  readonly endpoints: Readonly<Partial<Record<Service, string>>>;
  readonly access: Access;
}

const services = ["table", "queue", "blob"] as const;
const accountNamePattern = /^[a-z0-9]{3,24}$/;
// The emulator's key is public, and the same everywhere.
export const emulatorKey =
  "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==";
const emulatorPorts = { blob: 10000, queue: 10001, table: 10002 };

/** As the Functions host reads settings, letter case does not count. A blank setting is unset. */
export function settingIn(env: Environment, name: string): string | undefined {
  const lower = name.toLowerCase();
  const value = (env[name] ?? Object.entries(env).find(([key]) => key.toLowerCase() === lower)?.[1])?.trim();
  return value === "" ? undefined : value;
}

/** Connection strings, keys and signatures all fail this, so a name that passes is safe to show. */
export function isSettingName(text: string): boolean {
  return /^[A-Za-z_][\w.-]{0,79}$/.test(text);
}

export function connectionError(setting: string, problem: string): RespoolError {
  return invalid(
    "bad-connection",
    `The setting ${setting} ${problem}.`,
    `Set ${setting} to a storage connection string, or set ${setting}__accountName to use an identity.`,
  );
}

/** Errors name the setting and never quote its value. */
export function readConnection(setting: string, env: Environment): Connection {
  if (!isSettingName(setting)) {
    throw invalid(
      "bad-connection",
      "A connection must be given as the name of a setting.",
      "Put the connection string in a setting of its own, and give that setting's name.",
    );
  }
  const text = settingIn(env, setting);
  return text === undefined ? fromIdentitySettings(setting, env) : fromConnectionString(setting, text);
}

function fromConnectionString(setting: string, text: string): Connection {
  if (text.startsWith("@Microsoft.KeyVault")) {
    throw connectionError(setting, "is a Key Vault reference that Azure could not resolve");
  }
  const parts: Record<string, string> = {};
  for (const part of text.replace(/^(["'])(.*)\1$/s, "$2").split(";")) {
    const at = part.indexOf("=");
    if (at > 0) parts[part.slice(0, at).trim()] = part.slice(at + 1).trim();
  }
  const part = (name: string): string | undefined => settingIn(parts, name);

  if (part("UseDevelopmentStorage")?.toLowerCase() === "true") {
    const host = part("DevelopmentStorageProxyUri")?.replace(/(:\d+)?\/*$/, "") ?? "http://127.0.0.1";
    const access = { kind: "key", accountName: "devstoreaccount1", key: emulatorKey } as const;
    return connection(setting, access, (service) => `${host}:${emulatorPorts[service]}/devstoreaccount1`);
  }

  const accountName = part("AccountName")?.toLowerCase();
  if (accountName !== undefined && !accountNamePattern.test(accountName)) {
    throw connectionError(setting, "has an AccountName that is not 3 to 24 letters and digits");
  }
  const protocol = part("DefaultEndpointsProtocol") ?? "https";
  const suffix = part("EndpointSuffix") ?? "core.windows.net";
  const access = accessOf(setting, accountName, part("AccountKey"), part("SharedAccessSignature"));
  return connection(
    setting,
    access,
    (service) =>
      part(`${service}Endpoint`) ?? (accountName && `${protocol}://${accountName}.${service}.${suffix}`),
  );
}

function accessOf(setting: string, accountName?: string, key?: string, signature?: string): Access {
  if (key !== undefined) {
    if (accountName === undefined) throw connectionError(setting, "has an AccountKey but no AccountName");
    if (!/^[A-Za-z0-9+/]+={0,2}$/.test(key) || key.length % 4 !== 0) {
      throw connectionError(setting, "has an AccountKey that is not base64, or is cut short");
    }
    return { kind: "key", accountName, key };
  }
  if (signature !== undefined) return { kind: "sas", signature: signature.replace(/^\?/, "") };
  throw connectionError(setting, "is not a connection string with an AccountKey or a SharedAccessSignature");
}

function fromIdentitySettings(setting: string, env: Environment): Connection {
  const part = (name: string): string | undefined => settingIn(env, `${setting}__${name}`);
  const accountName = part("accountName")?.toLowerCase();
  const endpoint = (service: Service): string | undefined =>
    part(`${service}ServiceUri`) ?? (accountName && `https://${accountName}.${service}.core.windows.net`);
  if (!services.some(endpoint)) throw connectionError(setting, "is not set");
  if (accountName !== undefined && !accountNamePattern.test(accountName)) {
    throw connectionError(setting, "has an __accountName that is not 3 to 24 letters and digits");
  }
  const credential = part("credential")?.toLowerCase();
  if (credential !== undefined && credential !== "managedidentity") {
    throw connectionError(setting, "has a __credential other than managedidentity");
  }
  // The Functions host reads these too, and must end up with the same identity.
  const ids = {
    clientId: part("managedIdentityClientId") ?? part("clientId"),
    resourceId: part("managedIdentityResourceId"),
    objectId: part("managedIdentityObjectId"),
  };
  if (Object.values(ids).filter(Boolean).length > 1) {
    throw connectionError(setting, "names its identity in more than one way");
  }
  const identity = { managed: credential !== undefined || ids.objectId !== undefined, ...ids };
  return connection(setting, { kind: "identity", identity }, endpoint);
}

function connection(
  setting: string,
  access: Access,
  endpointOf: (service: Service) => string | undefined,
): Connection {
  const endpoints: Partial<Record<Service, string>> = {};
  const protocols = access.kind === "identity" ? ["https"] : ["https", "http"];
  let account: string | undefined;
  for (const service of services) {
    const text = endpointOf(service);
    if (text === undefined) continue;
    const url = URL.canParse(text) ? new URL(text) : undefined;
    if (
      !url ||
      !protocols.includes(url.protocol.slice(0, -1)) ||
      url.search ||
      url.username ||
      url.password
    ) {
      throw connectionError(
        setting,
        `has a ${service} endpoint that is not a plain ${protocols.join(" or ")} address`,
      );
    }
    const path = url.pathname.replace(/\/+$/, "");
    endpoints[service] = url.origin + path;
    const host = url.host.replace(/^localhost(?=:|$)/, "127.0.0.1").replace(".privatelink.", ".");
    account ??= host.replace(`.${service}.`, ".") + path.toLowerCase();
  }
  if (account === undefined) throw connectionError(setting, "has neither an AccountName nor an endpoint");
  return { account, endpoints, access };
}
