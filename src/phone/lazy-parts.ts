/** The parts of the app that load on demand. Once needed, a part goes into Cache Storage, so it also loads offline. */

/** Phones store these names, in `markOf`. `hostLoader` is the code under host/, and `scanner` its search worker. */
export type Part =
  "owning" | "scanner" | "review" | "pickers" | "changes" | "tokens" | "ko" | "zh" | "screens" | "markdown" | "plan";

/** Fetched as soon as the first screen is drawn. The service worker stores them with the page. */
export const PREFETCHED_PARTS: Part[] = ["screens", "markdown"];

/**
 * Unlike a version's own cache, it outlives upgrades. A marker entry for each part tells an upgrade to fetch it too.
 */
export const KEPT_CACHE = "parts";
export const markOf = (part: string): string => `/kept/${part}`;

/** The build lists each part's files in a meta tag of the page. */
export const pathsOf = (part: Part): string[] =>
  document.querySelector(`meta[name="part-${part}"]`)?.getAttribute("content")?.split(" ") ?? [];

/** All that running a task may load. */
export const OWNER_PARTS: Part[] = ["owning", "scanner", "review", "pickers", "changes", "tokens"];

/** Adds the parts to the cache. A file's name is its hash, so one that is already there needs no refresh. */
export async function keep(...parts: Part[]): Promise<void> {
  if (!isSecureContext) return;
  const cache = await caches.open(KEPT_CACHE);
  const held = new Set((await cache.keys()).map(({ url }) => new URL(url).pathname));
  await cache.addAll([...new Set(parts.flatMap(pathsOf))].filter((path) => !held.has(path)));
  for (const mark of parts.map(markOf)) if (!held.has(mark)) await cache.put(mark, new Response());
}

/**
 * Runs a part's `import()` once its files have been fetched. A browser may remember a failed `import()` until the page
 * reloads, so a moment offline would lose the part for good. A failed `fetch` can be tried again.
 */
export async function importPart<Module>(part: Part, load: () => Promise<Module>): Promise<Module> {
  const download = async (path: string) => {
    const response = await fetch(path);
    if (!response.ok) throw new Error(`${path} answered ${response.status}`);
    await response.arrayBuffer();
  };
  await Promise.all(pathsOf(part).map(download));
  return load();
}
