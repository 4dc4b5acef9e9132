/** The MCP servers that the user has set up, in mcp.json and config.toml. A workspace's own file is never read here. */
import { readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import * as z from "zod/mini";
import { messageOf, Refusal } from "../../../sync/refusal";
import { fileText } from "../../../sync/text-encoding";
import { isWithin } from "../../task/policy/paths";
import { isSecretName } from "../../task/policy/secret-names";
import { Masker, secretsIn } from "../../task/policy/secrets";
import type { Config } from "../home/config";
import type { Home } from "../home/home";
import { isMissing, realPathOf } from "../os/fs";
import type { Variables } from "../os/variables";
import { signInSecrets } from "./sign-ins";

const CALL_MS = 60_000;
/** Programs differ on the unit of `timeout`. Nobody means under a second, or, as a rule, over 16 minutes. */
const MAX_TIMEOUT_IN_SECONDS = 999;
const MAX_TIMEOUT_MS = 3_600_000;

const maybe = z.optional;
const Scalar = z.pipe(z.union([z.string(), z.number(), z.boolean()]), z.transform(String));
const ScalarMap = z._default(z.record(z.string(), Scalar), {});
const Names = maybe(z.array(z.string()));

const OAuthEntry = z.object({
  clientId: maybe(z.string()),
  clientSecret: maybe(z.string()),
  callbackPort: maybe(z.int().check(z.gte(1), z.lte(65_535))),
  scopes: maybe(z.union([z.string(), z.array(z.string())])),
});

/** Other programs' keys, `autoApprove` and `trust` among them, are dropped: only a grant saves a call from asking. */
const ServerEntry = z.object({
  type: maybe(z.string()),
  command: maybe(z.string()),
  args: z._default(z.array(Scalar), []),
  env: ScalarMap,
  cwd: maybe(z.string()),
  url: maybe(z.string()),
  httpUrl: maybe(z.string()),
  serverUrl: maybe(z.string()),
  headers: ScalarMap,
  oauth: maybe(
    z.union([
      OAuthEntry,
      z.pipe(
        z.boolean(),
        z.transform(() => undefined),
      ),
    ]),
  ),
  timeout: maybe(z.number().check(z.positive(), z.lte(MAX_TIMEOUT_MS))),
  disabled: maybe(z.boolean()),
  enabled: maybe(z.boolean()),
  /** It is only for tasks in these folders, or under them. */
  folders: Names,
  includeTools: Names,
  excludeTools: Names,
  disabledTools: Names,
});

const Servers = z.record(z.string(), z.unknown());
const McpFile = z.looseObject({ mcpServers: maybe(Servers), servers: maybe(Servers) });

export interface RemoteEndpoint {
  transport: "http" | "sse";
  url: string;
  headers: Record<string, string>;
  oauth: { clientId?: string; clientSecret?: string; callbackPort?: number; scopes?: string };
}

export type McpEndpoint =
  { transport: "stdio"; command: string; args: string[]; env: Record<string, string>; cwd?: string } | RemoteEndpoint;

/** Such a server gets no OAuth token. */
export const hasOwnToken = (address: McpEndpoint): boolean =>
  address.transport === "stdio" || Object.keys(address.headers).some((name) => /^authorization$/i.test(name));

export interface McpConfig {
  name: string;
  address: McpEndpoint;
  /** The command line or the URL, for people. Neither this nor `identity` holds a secret. */
  shown: string;
  /** All that says who provides the tools. It is the same in any workspace. */
  identity: string;
  secrets: string[];
  /** The variables or headers that carry them, if any do. */
  holds?: string[];
  timeoutMs: number;
  offers(tool: string): boolean;
}

export interface McpConfigError {
  name: string;
  fault: string;
}

export const mcpFileOf = (home: Home): string => join(dirname(home.config), "mcp.json");

/** Undefined if there is no such file. */
export function readMcpFile(path: string): z.infer<typeof McpFile> | undefined {
  let file: z.infer<typeof McpFile> | undefined;
  try {
    file = McpFile.safeParse(Bun.JSONC.parse(fileText(readFileSync(path)))).data;
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw new Refusal(`${path} cannot be read as JSON (${messageOf(error)}). Correct it and try again.`);
  }
  if (file?.mcpServers || file?.servers) return file;
  throw new Refusal(`${path} names no servers. Its shape is {"mcpServers": {"NAME": {"command": "..."}}}.`);
}

/** A server that is set up wrongly is a fault of its own, and costs the others nothing. `given` are an editor's. */
export function readSettings(
  home: Home,
  config: Config,
  variables: Variables,
  workspace: string,
  given: Record<string, unknown> = {},
): (McpConfig | McpConfigError)[] {
  const attempt = <T>(name: string, read: () => T[]): (T | McpConfigError)[] => {
    try {
      return read();
    } catch (error) {
      return [{ name, fault: messageOf(error) }];
    }
  };
  const written: Record<string, unknown> = {};
  const faults = attempt<never>("mcp.json", () => {
    const file = readMcpFile(mcpFileOf(home));
    Object.assign(written, file?.servers, file?.mcpServers);
    return [];
  });
  const all = Object.entries({ ...given, ...written, ...config.mcpServers });
  return [
    ...faults,
    ...all.flatMap(([name, entry]) => attempt(name, () => settingOf(name, entry, home, variables, workspace))),
  ];
}

function settingOf(name: string, entry: unknown, home: Home, variables: Variables, workspace: string): McpConfig[] {
  const { data: written, error } = ServerEntry.safeParse(entry);
  if (!written) {
    const wrong = error.issues.map(({ path }) => path.join(".") || "entry").join(", ");
    throw new Refusal(`Its ${wrong} is not valid. See docs/mcp.md for the shape.`);
  }
  if (written.disabled || written.enabled === false) return [];
  const isAround = (folder: string) =>
    isWithin(realPathOf(folder.replace(/^~(?=\/|$)/, () => variables.HOME ?? "~")), workspace);
  if (written.folders?.some(isAround) === false) return [];
  const referred: Record<string, string | undefined> = {};
  const folderVariables = new Map(
    Object.entries({ workspaceFolder: workspace, userHome: variables.HOME, HOME: variables.HOME }),
  );
  const expand = (text: string) =>
    text.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (_, variable: string, fallback?: string) => {
      if (!folderVariables.has(variable)) referred[variable] = variables[variable];
      const value = folderVariables.get(variable) ?? variables[variable];
      if (value === undefined && fallback === undefined)
        throw new Refusal(`It needs the variable ${variable}. Set it in the shell that starts the task.`);
      return value || (fallback ?? "");
    });
  const address = addressOf(written, expand, workspace, variables.HOME ?? "~");
  const secrets = [...secretsIn(referred), ...secretsOf(address)];
  if (address.transport !== "stdio") secrets.push(...signInSecrets(home, address.url));
  const masker = new Masker();
  masker.learn(secrets);
  const given =
    address.transport === "stdio"
      ? { ...address.env, args: address.args.join(" ") }
      : { ...address.headers, url: address.url };
  const holds = Object.entries(given).flatMap(([key, value]) => (masker.text(value) === value ? [] : key));
  const { command, args, env, cwd, headers, url = written.httpUrl ?? written.serverUrl } = written;
  const { timeout, includeTools, excludeTools = [], disabledTools = [] } = written;
  return [
    {
      name,
      address,
      shown: masker.text(address.transport === "stdio" ? [address.command, ...address.args].join(" ") : address.url),
      identity: masker.json(JSON.stringify([command ?? address.transport, args, env, cwd, url, headers, referred])),
      secrets,
      holds: holds.length > 0 ? holds : undefined,
      timeoutMs: timeout === undefined ? CALL_MS : timeout <= MAX_TIMEOUT_IN_SECONDS ? timeout * 1000 : timeout,
      offers: (tool) => includeTools?.includes(tool) !== false && ![...excludeTools, ...disabledTools].includes(tool),
    },
  ];
}

function addressOf(
  written: z.infer<typeof ServerEntry>,
  expand: (text: string) => string,
  workspace: string,
  userHome: string,
): McpEndpoint {
  const expanded = (words: Record<string, string>) =>
    Object.fromEntries(Object.entries(words).map(([name, value]) => [name, expand(value)]));
  if (written.command) {
    const full = (word: string) => expand(word).replace(/^~(?=\/|$)/, () => userHome);
    const cwd = written.cwd && resolve(workspace, full(written.cwd));
    const resolveRelative = (word: string) => (/^\.\.?(\/|$)/.test(word) ? resolve(cwd ?? workspace, word) : word);
    const [command = "", ...args] = [written.command, ...written.args].map((word) => resolveRelative(full(word)));
    return { transport: "stdio", command, args, env: expanded(written.env), cwd };
  }
  const url = expand(written.url ?? written.httpUrl ?? written.serverUrl ?? "");
  if (!/^https?:$/.test(URL.parse(url)?.protocol ?? ""))
    throw new Refusal('It needs a "command", or a "url" that starts with http:// or https://.');
  const { clientId, clientSecret, callbackPort, scopes } = written.oauth ?? {};
  const oauth = {
    clientId: clientId && expand(clientId),
    clientSecret: clientSecret && expand(clientSecret),
    callbackPort,
    scopes: scopes && [scopes].flat().join(" "),
  };
  return { transport: written.type === "sse" ? "sse" : "http", url, headers: expanded(written.headers), oauth };
}

/** Those that are written out in an entry, which need not be valid. */
export function secretsOfEntry(entry: unknown): string[] {
  const { data: written } = ServerEntry.safeParse(entry);
  if (!written) return [];
  const { args, env, url = "", headers } = written;
  return [
    ...secretsOf({ transport: "stdio", command: "", args, env }),
    ...secretsOf({ transport: "http", url, headers, oauth: {} }),
  ].filter((secret) => !secret.includes("${"));
}

const LOOKS_RANDOM = /^(?=.*\d)(?=.*[a-z])[\w+=-][\w+=/.-]{19,}$/i;

/** The secrets among a server's variables, options, headers and query: by their names, or by looking like tokens. */
function secretsOf(address: McpEndpoint): string[] {
  const suggestsSecret = (name: string) => isSecretName(name) || /authorization|cookie/i.test(name);
  const among = (pairs: Iterable<[string, string]>): string[] =>
    [...pairs].flatMap(([name, value]) =>
      suggestsSecret(name) || (LOOKS_RANDOM.test(value) && !value.includes("/"))
        ? value.replace(/^\s*(Bearer|Basic|token) +/i, "")
        : [...secretsIn({ value }), ...among(URL.parse(value)?.searchParams ?? [])],
    );
  if (address.transport !== "stdio")
    return among(Object.entries({ ...address.headers, url: address.url, secret: address.oauth.clientSecret ?? "" }));
  const options = address.args.map((word, index, all): [string, string] => {
    const [, name, value] = /^([\w-]+)(?:=|: ?(?!\/))(.*)$/s.exec(word) ?? [];
    const before = all[index - 1] ?? "";
    return name && value ? [name, value] : [/^-[\w-]+$/.test(before) && !word.startsWith("-") ? before : "", word];
  });
  const named = options.filter(([name, value]) => suggestsSecret(name) || value.includes("://"));
  return among([...Object.entries(address.env), ...named]);
}
