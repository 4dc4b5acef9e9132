/** The parts of the app that load on demand. One that has been needed is kept, so that it loads with no network too. */

export type Part = "owning" | "scanner" | "review" | "ko" | "zh";

/** Outlives each version's own cache. For each part that is kept it holds a mark, by which an upgrade keeps it too. */
export const KEPT_CACHE = "parts";
export const markOf = (part: string): string => `/kept/${part}`;

/** The build names each part's files in the page. */
export const pathsOf = (part: Part): string[] =>
  document.querySelector(`meta[name="part-${part}"]`)?.getAttribute("content")?.split(" ") ?? [];

/** All that running a task may load. */
export const OWNER_PARTS: Part[] = ["owning", "scanner", "review", "ko", "zh"];

/** A file's name holds its hash, so one that is there is right. */
export async function keep(...parts: Part[]): Promise<void> {
  if (!isSecureContext) return;
  const cache = await caches.open(KEPT_CACHE);
  const held = new Set((await cache.keys()).map(({ url }) => new URL(url).pathname));
  await cache.addAll([...new Set(parts.flatMap(pathsOf))].filter((path) => !held.has(path)));
  for (const mark of parts.map(markOf)) if (!held.has(mark)) await cache.put(mark, new Response());
}
