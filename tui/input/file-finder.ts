/** Fuzzy search of the workspace's paths, for completion after `@`. */
import fuzzysort from "fuzzysort";
import { isTimeToYield, yieldToLoop } from "../../src/host/os/event-loop";
import { walk } from "../../src/host/workspace/walk";

const MAX_FILES = 200_000;
const MAX_SCORED = 2000;
const MAX_MATCHES = 50;

/** Walks the folder, skipping ignored files and yielding to the event loop. Returns the search function. */
export async function fileFinder(folder: string): Promise<(text: string) => string[]> {
  const paths: string[] = [];
  const decomposed = new Map<string, string>();
  const onDisk = (path: string) => decomposed.get(path) ?? path;
  for (const { path, kind } of walk(folder)) {
    const name = kind === "folder" ? `${path}/` : path;
    if (name !== name.normalize()) decomposed.set(name.normalize(), name);
    if (paths.push(name.normalize()) >= MAX_FILES) break;
    if (isTimeToYield()) await yieldToLoop();
  }
  return (typed) => {
    const text = typed.normalize().replace(/^\.\//, "");
    const children = text === "" || text.endsWith("/") ? paths.filter((path) => isChild(text, path)) : [];
    if (children.length > 0) return children.slice(0, MAX_MATCHES).map(onDisk);
    // Prefilter to paths that have the letters in order, since fuzzysort caches much for each path that it scores.
    const letters = [...text].map((letter) => RegExp.escape(letter));
    const inOrder = new RegExp(`^${letters.map((letter) => `[^${letter}]*${letter}`).join("")}`, "iu");
    const likely = paths.filter((path) => inOrder.test(path));
    const lower = text.toLowerCase();
    const shortlist =
      likely.length <= MAX_SCORED ? likely : likely.filter((path) => path.toLowerCase().includes(lower));
    const scored = (shortlist.length > 0 ? shortlist : likely).sort((a, b) => a.length - b.length).slice(0, MAX_SCORED);
    return fuzzysort.go(text, scored, { limit: MAX_MATCHES, threshold: 0 }).map(({ target }) => onDisk(target));
  };
}

const isChild = (folder: string, path: string): boolean =>
  path.startsWith(folder) && /^[^/]+\/?$/.test(path.slice(folder.length));
