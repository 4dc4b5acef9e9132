/** The hooks that settings files define. */
import * as z from "zod/mini";
import { commandLine } from "../../task/plain";
import type { SettingsFile } from "../extensions/settings";

const EVENTS = ["PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "SubagentStop"] as const;
export type HookEvent = (typeof EVENTS)[number];

const DEFAULT_SECONDS = 600;
const MAX_SECONDS = 24 * 3600;
const MAX_HOOKS = 200;

const maybe = z.optional;
const Handler = z.object({
  type: z._default(z.string(), "command"),
  command: maybe(z.string()),
  args: maybe(z.array(z.string())),
  timeout: z.nullish(z.coerce.number().check(z.positive())),
  if: maybe(z.string()),
  shell: maybe(z.string()),
  async: maybe(z.boolean()),
});
const Groups = z.array(z.object({ matcher: z.nullish(z.string()), hooks: z.array(z.unknown()) }));
const Events = z.record(z.string(), z.unknown());

export interface Hook extends Pick<SettingsFile, "scope" | "project"> {
  /** The hash of all else that defines it. */
  id: string;
  source: string;
  event: HookEvent;
  matcher: string;
  /** A permission rule that the call must also match. */
  condition?: string;
  command: string;
  seconds: number;
  /** It is meant to run in the background, so nothing that it says counts. */
  isAdvisory: boolean;
  matches(tool: string): boolean;
}

export interface Definitions {
  hooks: Hook[];
  /** What is wrong in a file, so that a hook does not run. */
  faults: string[];
  /** The hooks of other events and types. */
  unsupported: { source: string; kind: string }[];
}

/** Throws if it is no regular expression. */
function matcherOf(matcher: string): Hook["matches"] {
  if (matcher === "" || matcher === "*") return () => true;
  if (/^[\w\s,|-]+$/.test(matcher)) return (tool) => matcher.split(/[,|]/).some((name) => name.trim() === tool);
  const pattern = new RegExp(matcher);
  return (tool) => pattern.test(tool);
}

/** With `args` there is no shell, and so only the placeholder is filled in. */
const lineOf = (command: string, args: string[] | undefined): string =>
  args
    ? [command, ...args]
        .map((word) =>
          word.split(/\$\{CLAUDE_PROJECT_DIR\}/).map((part) => (part === "" && word ? "" : commandLine([part]))),
        )
        .map((parts) => parts.join('"$CLAUDE_PROJECT_DIR"'))
        .join(" ")
    : command;

function addGroups(found: Definitions, { scope, project, shown }: SettingsFile, name: string, value: unknown): void {
  const event = EVENTS.find((known) => known === name);
  if (!event) return void found.unsupported.push({ source: shown, kind: name });
  const { data: groups = [], error } = Groups.safeParse(value);
  const wrong = (what: string) => found.faults.push(`In ${shown}, ${what}, so a hook does not run.`);
  if (error) wrong(`hooks.${[event, ...(error.issues[0]?.path ?? [])].join(".")} is not valid`);
  for (const group of groups) {
    const matcher = (event.includes("Tool") && group.matcher) || "";
    let matches: Hook["matches"];
    try {
      matches = matcherOf(matcher);
    } catch {
      wrong(`the matcher ${JSON.stringify(matcher)} is no regular expression`);
      continue;
    }
    for (const written of group.hooks) {
      const parsed = Handler.safeParse(written);
      if (!parsed.success) {
        wrong(`the ${parsed.error.issues[0]?.path.join(".") || "entry"} of a ${event} hook is not valid`);
        continue;
      }
      const { type, shell = "bash", args, timeout, ...handler } = parsed.data;
      if (type !== "command" || shell !== "bash") {
        found.unsupported.push({ source: shown, kind: `${event} (${type === "command" ? shell : type})` });
      } else if (!handler.command?.trim()) wrong(`a ${event} hook has no command`);
      else {
        const command = lineOf(handler.command, args);
        const seconds = Math.min(timeout ?? DEFAULT_SECONDS, MAX_SECONDS);
        const own = { scope, event, matcher, condition: handler.if, command, seconds, isAdvisory: !!handler.async };
        const id = Bun.SHA256.hash(JSON.stringify([own, shown]), "hex");
        found.hooks.push({ ...own, id, project, source: shown, matches });
      }
    }
  }
}

/** A project's `disableAllHooks` turns off only its own, since the user's may be there to guard against it. */
export function definitionsIn(files: SettingsFile[]): Definitions {
  const found: Definitions = { hooks: [], faults: files.flatMap(({ fault }) => fault ?? []), unsupported: [] };
  const off = files.filter(({ values }) => values.disableAllHooks === true).map(({ scope }) => scope);
  for (const file of files.filter(({ scope }) => !off.includes("user") && !off.includes(scope))) {
    const { data: events = {}, error } = Events.safeParse(file.values.hooks ?? {});
    if (error) found.faults.push(`In ${file.shown}, hooks is not an object of events, so its hooks do not run.`);
    for (const [name, value] of Object.entries(events)) addGroups(found, file, name, value);
  }
  if (found.hooks.splice(MAX_HOOKS).length > 0) found.faults.push(`Only the first ${MAX_HOOKS} hooks run.`);
  return found;
}
