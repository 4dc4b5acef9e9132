/** What list and search share: the entries under a folder that the model may hear of. */
import { realpathSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { type Browsing, type Entry, type Located, matching } from "../../agent/files/folder";
import type { Place } from "../place";
import { isTimeToRest, rest } from "../workspace/disk";
import type { Found } from "../workspace/walk";
import { nameIn, offLimits } from "./locate";
import { Opened } from "./opened";

const MAX_ENTRIES = 500_000;

/** A file yields itself. */
export async function* browse(place: Place, top: Located, options: Browsing): AsyncGenerator<Entry> {
  if (!isFolder(top)) return yield { real: top.real, name: top.name, kind: "file" };
  const { walk } = await import("../workspace/walk");
  const { glob, signal, ...walking } = options;
  const root = top.inside ? place.workspace : top.real;
  const isOffLimits = offLimits(place);
  const skip = ({ path }: Found) => isOffLimits(join(root, path));
  const wanted = matching(glob, (pattern) => {
    const compiled = new Bun.Glob(pattern);
    return (path) => compiled.match(path);
  });
  let checked = "";
  let seen = 0;
  for (const { path, kind } of walk(root, { ...walking, from: relative(root, top.real), skip })) {
    if (++seen > MAX_ENTRIES) throw new Refusal(`${top.name} has over ${MAX_ENTRIES} entries. Give a narrower path.`);
    if (isTimeToRest()) await rest();
    signal.throwIfAborted();
    const real = join(root, path);
    if (!wanted(path) && !wanted(relative(top.real, real))) continue;
    // The walk goes by name, so a folder swapped for a link could have led it elsewhere.
    const folder = dirname(real);
    if (folder !== checked && real.isWellFormed() && realpathSync(folder) !== folder) continue;
    checked = folder;
    yield { real, name: nameIn(place, real), kind };
  }
}

function isFolder({ real, name }: Located): boolean {
  using opened = Opened.at(real);
  if (!opened) throw new Refusal(`There is no file or folder ${name}.`);
  return opened.stats.isDirectory();
}
