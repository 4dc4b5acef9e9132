/** What list and search share: the entries under a folder that the model may hear of. */
import { realpathSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { text as decoded } from "../../../sync/bytes";
import { Refusal } from "../../../sync/refusal";
import { encodingOf } from "../../agent/files/content";
import { type Browsing, type Entry, type Located, matching } from "../../agent/files/folder";
import { isSecretPath, isWithin } from "../../task/policy/paths";
import type { ToolContext } from "../home/tool-context";
import { isTimeToYield, yieldToLoop } from "../os/event-loop";
import { namesOnTheWayTo } from "../os/file-names";
import { ifAccessible, readInto } from "../os/fs";
import { findProgram } from "../os/programs";
import type { WalkEntry } from "../workspace/walk";
import { isPrivate, nameIn, offLimits } from "./locate";
import { canNarrow, filesWithLiterals } from "./ripgrep";
import { Opened } from "./safe-open";

const MAX_ENTRIES = 2_000_000;
/** Most source files are smaller. */
const PREFILTER_BYTES = 256 * 1024;

/** A file yields itself. */
export async function* browse(context: ToolContext, top: Located, options: Browsing): AsyncGenerator<Entry> {
  if (!isFolder(top)) return yield { real: top.real, name: top.name, kind: "file" };
  const { walk } = await import("../workspace/walk");
  const { glob, signal, prefilter, ...walking } = options;
  const root = top.inside ? context.workspace : top.real;
  const prefix = join(root, "/");
  const from = relative(root, top.real);
  const isOffLimits = offLimits(context, root);
  const isApproved = isPrivate(context, top.real);
  const skip = ({ path }: WalkEntry) =>
    isOffLimits(prefix + path) || (!isApproved && isPrivate(context, prefix + path));
  const wanted = matching(glob, (pattern) => {
    const compiled = new Bun.Glob(pattern);
    return (path) => compiled.match(path);
  });
  const wants = (path: string) => wanted(path) || (!!from && wanted(path.slice(from.length + 1)));
  const buffer = prefilter && Buffer.allocUnsafe(PREFILTER_BYTES);
  const parsed = new Map();
  const yielded = new Set<string>();
  let checked = "";
  let seen = 0;
  for await (const paths of candidatesIn(context, top, options)) {
    const among = paths && namesOnTheWayTo(paths.map((path) => (from ? `${from}/${path}` : path)));
    for (const { path, kind } of walk(root, { ...walking, from, skip, wants, among, parsed })) {
      if (++seen > MAX_ENTRIES) throw new Refusal(`${top.name} has over ${MAX_ENTRIES} entries. Give a narrower path.`);
      if (isTimeToYield()) await yieldToLoop().then(() => signal.throwIfAborted());
      if ((kind === "folder" && !wants(path)) || yielded.has(path)) continue;
      const real = prefix + path;
      if (buffer && (kind !== "file" || isSecretPath(real) || (!paths && lacks(real, prefilter.regex, buffer))))
        continue;
      // The walk goes by name, so a folder swapped for a link could have led it elsewhere.
      const folder = dirname(real);
      if (folder !== checked && real.isWellFormed() && realpathSync(folder) !== folder) continue;
      checked = folder;
      yielded.add(path);
      yield { real, name: nameIn(context, real), kind };
    }
  }
}

/** Batches of the only files worth a look, or undefined for all. ripgrep is kept from the home's private folders. */
function candidatesIn(context: ToolContext, { real: folder }: Located, { prefilter, glob, signal }: Browsing) {
  const isUseful = prefilter && canNarrow(prefilter) && !isWithin(folder, context.home.userHome);
  const ripgrep = isUseful && findProgram("rg", context);
  return ripgrep ? filesWithLiterals({ ripgrep, folder, prefilter, glob, signal }) : [undefined];
}

/** Three system calls, and no check of where the path leads: what is read here goes only to the prefilter. */
function lacks(real: string, prefilter: RegExp, buffer: Buffer): boolean {
  const size = ifAccessible(() => readInto(buffer, real, 0));
  if (size === undefined || size === buffer.length) return false;
  return encodingOf(buffer.subarray(0, size)) === "utf-8" && !prefilter.test(decoded(buffer.subarray(0, size)));
}

function isFolder({ real, name }: Located): boolean {
  using opened = Opened.at(real);
  if (!opened) throw new Refusal(`There is no file or folder ${name}.`, "missing");
  return opened.stats.isDirectory();
}
