/** Tells the model when the sandbox is the likely reason that a command failed, and how to ask for more. */
import { basename } from "node:path";
import { lineage, statOf } from "./disk";
import type { Confinement, Layout } from "./layout";

/** How much of the end of a command's output is searched for the reason. */
export const EVIDENCE_CHARS = 8000;
const MAX_PATHS_CHECKED = 50;

const NO_NETWORK =
  /could(n't| not) resolve|name resolution|name or service not known|nodename nor servname|network is unreachable|ENOTFOUND|EAI_AGAIN|ENETUNREACH|getaddrinfo|failed to lookup address|dial tcp|UnknownHost|failed to connect|couldn't connect|unable to connect|connection ?refused|ECONNREFUSED/i;
const REFUSED = /failed to connect|connection ?refused|ECONNREFUSED/i;
const NO_WRITING = /read-only file system|EROFS|resource busy|EBUSY|could not (lock|write) config file/i;
const ONLY_IN_PLACE = /resource busy|EBUSY|file exists|not a directory|non-directory/i;
const NO_ACCESS =
  /operation not permitted|EPERM|no new privileges|(can't|cannot|unable to) open display|authentication agent|docker daemon|(connect to|session) bus/i;
const NOT_THERE = /no such file|ENOENT|not found|cannot (access|find|open)/i;

const ASK_HOST =
  "If it is needed, run the command again with `host: true`, which asks the user to run it with no sandbox.";

export const undoneMessage = (paths: string[]): string =>
  `The sandbox undid a change to ${paths.join(", ")}, which decides what runs later. ${ASK_HOST}`;

export function explain(command: string, output: string, reach: Confinement, { rules }: Layout): string | undefined {
  const said = `${command}\n${output}`;
  // With -s, curl says nothing.
  if (!reach.network && (NO_NETWORK.test(output) || (output === "" && /\b(curl|wget)\b/.test(command))))
    return "The sandbox has no network: it reaches only servers that this task started in it. If the command needs more, run it again with `network: true`, which asks the user.";

  if (reach.network && REFUSED.test(output) && /localhost|127\.0\.0\.1/.test(said))
    return "A command with the network cannot reach a server that was started without it. Start the server again with `network: true`.";

  const hidden = rules.find(([path, access]) => access === "hide" && mentions(said, path));
  if (hidden) return `The sandbox hides ${hidden[0]}, which may hold secrets. ${ASK_HOST}`;

  if (reach.open.some(({ write }) => write) && ONLY_IN_PLACE.test(output))
    return `Outside the workspace the sandbox can write to a file, but not remove it, rename it or make a folder. ${ASK_HOST}`;

  if (NO_WRITING.test(output))
    return reach.write
      ? `The sandbox allows writing only in the workspace and /tmp, and not to git's config and hooks, secret files or files that run later. ${ASK_HOST}`
      : "The sandbox kept the workspace read-only for this command. Only /tmp is writable.";

  const access = new Map(rules);
  const isOutOfSight = (path: string) =>
    ["hide", "scratch", undefined].includes(access.get(lineage(path).find((outer) => access.has(outer)) ?? ""));
  const complaints = output.split("\n").filter((line) => NOT_THERE.test(line));
  const paths = complaints.flatMap((line) => line.match(/(?<![\w.])(\/[^\s'"`:,()/]+)+/g) ?? []);
  const unseen = paths.slice(0, MAX_PATHS_CHECKED).find((path) => isOutOfSight(path) && statOf(path));
  if (unseen) return `The sandbox does not show ${unseen}, which is outside the workspace. ${ASK_HOST}`;

  if (NO_ACCESS.test(output))
    return `The sandbox keeps commands from the display, other programs' sockets and higher privileges. ${ASK_HOST}`;
  return undefined;
}

function mentions(text: string, path: string): boolean {
  const name = basename(path);
  return text.includes(path) || (name.includes(".") && text.split(/[\s'"`:=/<>;()]+/).includes(name));
}
