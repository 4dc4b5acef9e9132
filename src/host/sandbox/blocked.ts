/** Tells the model when the sandbox is the likely reason that a command failed, and how to ask for more. */
import { basename } from "node:path";
import { isWithin } from "../../task/policy/paths";
import { pathAndParents, tryLstat } from "../os/fs";
import type { Confinement, Layout } from "./layout";

/** How much of the end of a command's output is searched for the reason. */
export const EVIDENCE_CHARS = 8000;
const MAX_PATHS_CHECKED = 50;

const NO_NETWORK =
  /could(n't| not) resolve (host|proxy)|name resolution|name or service not known|nodename nor servname|network is unreachable|\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b|getaddrinfo|failed to lookup address|dial tcp|UnknownHost/i;
const REFUSED = /(failed to|couldn't|unable to) connect|connection ?refused|ECONNREFUSED|fetch failed/i;
const READ_ONLY = /read-only file system/i;
const NO_VARIABLE =
  /[Ee]nv(ironment)? ?[Vv]ar|KeyError: '[A-Z_]+'|\b[A-Z]+_[A-Z_]+\W{0,2} (is |must be )?(not set|not defined|missing|required|set)\b/;
const NO_WRITING = /read-only file system|\bEROFS\b|resource busy|\bEBUSY\b|could not (lock|write) config file/i;
const ONLY_IN_PLACE = /resource busy|EBUSY|file exists|not a directory|non-directory/i;
const NO_ACCESS =
  /operation not permitted|\bEPERM\b|no new privileges|(can't|cannot|unable to) open display|authentication agent|docker daemon|(connect to|session) bus/i;
const NOT_THERE = /no such file|ENOENT|not found|cannot (access|find|open)/i;

export const ASK_HOST =
  "If it is needed, run the command again with `host: true`, which asks the user to run it with no sandbox.";

const ASK_BY_NAME = "If it is needed, give its path as an argument (or `source` it), which asks the user to open it.";

/** A pipe or a later command can hide a failure's exit status. These error messages are clear enough without it. */
export const indicatesBlock = (errors: string): boolean => NO_NETWORK.test(errors) || READ_ONLY.test(errors);

export const undoneMessage = (paths: string[]): string =>
  `The sandbox undid a change to ${paths.join(", ")}, which decides what runs later.`;

export function explainBlock(
  command: string,
  output: string,
  reach: Confinement,
  { rules }: Layout,
): string | undefined {
  const said = `${command}\n${output}`;
  // With -s, curl says nothing.
  if (
    !reach.network &&
    (NO_NETWORK.test(output) || REFUSED.test(output) || (output === "" && /\b(curl|wget)\b/.test(command)))
  )
    return "The sandbox has no network: it reaches only servers that this task started in it. If the command needs more, run it again with `network: true`, which asks the user.";

  if (reach.network && REFUSED.test(output) && /localhost|127\.0\.0\.1/.test(said))
    return "A command with the network cannot reach a server that was started without it. Start the server again with `network: true`.";

  const hidden = rules.find(([path, access]) => access === "hide" && mentions(said, path));
  if (hidden) return `The sandbox hides ${hidden[0]}, which may hold secrets. ${ASK_BY_NAME}`;

  const settings = rules.find(([path, access]) => access === "hide" && basename(path).startsWith(".env"));
  if (settings && NO_VARIABLE.test(output))
    return `The sandbox hides ${settings[0]}, and variables that hold secrets. ${ASK_BY_NAME}`;

  if (reach.open.some(({ write }) => write) && ONLY_IN_PLACE.test(output))
    return `Outside the workspace the sandbox can write to a file, but not remove it, rename it or make a folder. ${ASK_HOST}`;

  if (NO_WRITING.test(output))
    return reach.write
      ? `The sandbox allows writing only in the workspace and /tmp, and not to git's config and hooks, secret files or files that run later. ${ASK_HOST}`
      : "The sandbox kept the workspace read-only for this command. Only /tmp is writable.";

  const access = new Map(rules);
  const isUnmounted = (path: string) =>
    ["hide", "scratch", undefined].includes(access.get(pathAndParents(path).find((outer) => access.has(outer)) ?? ""));
  const errors = output.split("\n").filter((line) => NOT_THERE.test(line));
  const paths = errors.flatMap((line) => line.match(/(?<![\w.])(\/[^\s'"`:,()/]+)+/g) ?? []);
  const unseen = paths.slice(0, MAX_PATHS_CHECKED).find((path) => isUnmounted(path) && tryLstat(path));
  if (unseen && isWithin("/tmp", unseen) && command.includes(unseen))
    return `The sandbox has a /tmp of its own, and does not show ${unseen}, which is outside the workspace. See it with the read tool, and keep scripts in the workspace.`;
  if (unseen) return `The sandbox does not show ${unseen}, which is outside the workspace. ${ASK_BY_NAME}`;

  if (NO_ACCESS.test(output))
    return `The sandbox keeps commands from the display, other programs' sockets and higher privileges. ${ASK_HOST}`;
  return undefined;
}

function mentions(text: string, path: string): boolean {
  const name = basename(path);
  return text.includes(path) || (name.includes(".") && text.split(/[\s'"`:=/<>;()]+/).includes(name));
}
