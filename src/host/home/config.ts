/** The user's config file. A workspace has none: a repository cannot change policy. */

import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { parse, TomlError } from "smol-toml";
import * as z from "zod/mini";
import { messageOf, Refusal } from "../../../sync/refusal";
import { fileText } from "../../../sync/text-encoding";
import { APIS } from "../../agent/models/vendors";
import { isWithin } from "../../task/policy/paths";
import { Boundary, Effort } from "../../task/records";
import { isMissing, realPathOf } from "../os/fs";

const maybe = z.optional;
const FullPath = z.string().check(z.regex(/^~?\//, "must start with / or ~/"));
const HttpUrl = z.url({ protocol: /^https?$/, error: "must start with http:// or https://" });
const ChatService = maybe(z.strictObject({ api_url: maybe(HttpUrl) }));
const Trust = {
  /** The mode of a task for which the user names none. */
  mode: maybe(z.enum(["safe", "ask", "auto"])),
  allow: z._default(z.array(Boundary), []),
};

const Config = z.strictObject({
  ...Trust,
  /** The same for tasks in one folder, or anywhere under it. `setup` installs its dependencies on another computer. */
  folders: z._default(z.record(FullPath, z.strictObject({ ...Trust, setup: maybe(z.string()) })), {}),
  model: maybe(z.string()),
  /** The models to turn to, in order, when a task's own cannot answer. */
  fallback: z._default(z.array(z.string()), []),
  summary_model: maybe(z.string()),
  effort: maybe(Effort),
  /** How long an outage or a rate limit is waited out before the task pauses. */
  retry_minutes: maybe(z.number().check(z.nonnegative())),
  /** The outside agent that does tasks for which no model is named. */
  agent: maybe(z.string()),
  ask_minutes: z._default(z.number().check(z.positive(), z.lte(24 * 60)), 60),
  /** How long after a task has ended its artifacts are kept. 0: for good. */
  keep_days: z.optional(z.number().check(z.nonnegative())),
  /** How long after a task's last use its temporary folder is kept. 0: for good. */
  temp_days: z._default(z.number().check(z.nonnegative()), 30),
  /** How long a server outlives a reply while nothing connects to it. */
  server_minutes: z._default(z.number().check(z.nonnegative()), 30),
  /** Whether the user's own hooks run in the sandbox, as a repository's always do. */
  sandbox_hooks: z._default(z.boolean(), true),
  /** A command whose text holds one of a resource's `commands` waits for that resource. */
  resources: z._default(
    z.record(z.string(), z.strictObject({ commands: z._default(z.array(z.string().check(z.minLength(1))), []) })),
    {},
  ),
  handoff: z.prefault(
    z.strictObject({
      accept: z._default(z.boolean(), true),
      from: maybe(z.array(z.string())),
      require_sandbox: z._default(z.boolean(), false),
    }),
    {},
  ),
  chat: z.prefault(z.strictObject({ telegram: ChatService, slack: ChatService }), {}),
  /** What a sub-agent runs with, if its parent names the profile. */
  profiles: z._default(
    z.record(
      z.string(),
      z.strictObject({
        description: maybe(z.string()),
        model: maybe(z.string()),
        agent: maybe(z.string()),
        scope: maybe(z.array(Boundary)),
        tools: maybe(z.array(z.string())),
        credentials: z._default(
          z.record(
            z.string(),
            z.union([z.string(), z.strictObject({ env: z.string() })], 'must be text, or { env = "NAME" }'),
          ),
          {},
        ),
      }),
    ),
    {},
  ),
  /** Outside agents. A table with a preset's name changes only what it names. */
  agents: z._default(
    z.record(
      z.string(),
      z.strictObject({
        command: maybe(z.string().check(z.minLength(1))),
        args: maybe(z.array(z.string())),
        env: z._default(z.record(z.string(), z.string()), {}),
        mode: maybe(z.string()),
        pass_env: z._default(z.array(z.string()), []),
        read: z._default(z.array(FullPath), []),
        write: z._default(z.array(FullPath), []),
        sandbox: z._default(z.boolean(), true),
      }),
    ),
    {},
  ),
  /** Each is checked in mcp/settings.ts, so that a wrong one costs only its own tools. */
  mcpServers: z._default(z.record(z.string(), z.unknown()), {}),
  providers: z._default(
    z.record(
      z.string(),
      z.strictObject({
        api: maybe(z.enum(APIS)),
        base_url: maybe(HttpUrl),
        api_key: maybe(z.string()),
        api_key_env: maybe(z.string()),
        context_window: maybe(z.int().check(z.gte(4096))),
        max_output_tokens: maybe(z.int().check(z.positive())),
        /** For a cloud's SDK: its region, project or profile. */
        env: maybe(z.record(z.string(), z.string())),
      }),
    ),
    {},
  ),
});
export type Config = z.infer<typeof Config>;
export const CONFIG_KEYS = Object.keys(Config.shape);

const broken = (path: string, why: string) =>
  new Refusal(`The config file ${path} is broken: ${why}. Correct it and try again.`, "config");

/** Empty if there is no file. */
export function configText(path: string): string {
  try {
    return fileText(readFileSync(path), { fatal: true });
  } catch (error) {
    if (isMissing(error)) return "";
    throw broken(path, error instanceof TypeError ? "it is not saved as UTF-8" : messageOf(error));
  }
}

/** The usual causes, by what the faulty line looks like. */
const HINTS: [RegExp, string][] = [
  [/\r./s, " (save it with LF or CRLF line ends)"],
  [/[^\S \t\r]/, " (it has a non-breaking or wide space: type a plain one)"],
  [/\\/, " (put a path with backslashes in 'single quotes')"],
  [/^[^=]+=\s*[^\s"'[{]/, ' (text goes in straight "quotes")'],
];

/** Never quotes a value, which may be a key. */
function syntaxFault(text: string, { line, message }: TomlError): string {
  if (text.includes("\0")) return "it is not saved as UTF-8";
  const written = text.split("\n")[line - 1] ?? "";
  const key = /^\s*([\w.-]+)\s*=/.exec(written)?.[1];
  const hint = HINTS.find(([sign]) => sign.test(written))?.[1] ?? "";
  return `line ${line}${key ? `, ${key}` : ""}: ${message.replace(/^Invalid TOML document: |\n.*/gs, "")}${hint}`;
}

function valueFaults(issue: z.core.$ZodIssue): string[] {
  if (issue.code === "invalid_key") return [`${issue.path.join(".")}: ${issue.issues[0]?.message}`];
  if (issue.code !== "unrecognized_keys") return [`${issue.path.join(".")}: ${issue.message}`];
  return issue.keys.map((key) => {
    const isMisplaced = issue.path.length > 0 && CONFIG_KEYS.includes(key);
    return `${[...issue.path, key].join(".")}: no such key${isMisplaced ? ` (${key} goes above the first [table])` : ""}`;
  });
}

export function parseConfig(path: string, text: string): Config {
  try {
    return Config.parse(parse(text));
  } catch (error) {
    if (error instanceof TomlError) throw broken(path, syntaxFault(text, error));
    throw error instanceof z.core.$ZodError ? broken(path, error.issues.flatMap(valueFaults).join("; ")) : error;
  }
}

/** Read afresh at each use, so that an edit needs no restart. */
export const readConfig = (path: string): Config => parseConfig(path, configText(path));

/** The tables of the folders around a workspace, outermost first. */
export const tablesAround = ({ folders }: Config, workspace: string, userHome: string) =>
  Object.entries(folders)
    .map(([folder, table]) => ({ ...table, folder: realPathOf(resolve(folder.replace(/^~(?=\/)/, () => userHome))) }))
    .filter(({ folder }) => isWithin(folder, workspace))
    .sort((a, b) => a.folder.length - b.folder.length);
