/** Tells a command that what it wrote to a cache in the home is in the task's own folder, and not in the user's. */
import { join } from "node:path";
import { tryReaddir } from "../os/fs";
import type { Note } from "../shell/worker-pool";
import { type Cache, isToolsCache, ownCopyOf } from "./caches";
import type { Layout } from "./layout";
import { CACHE_DAYS, type Storage } from "./storage";
import type { Toolchains } from "./toolchains";

/** A package manager's own use of its cache is not worth a note. */
export class CacheNotes {
  private readonly announced = new Set<string>();

  constructor(
    private readonly toolchains: Toolchains,
    private readonly storage: Storage,
  ) {}

  /** For the caches that `script` names, and for whatever is new in `~/.cache`, which any program may use. */
  after(script: string, { rules }: Layout): Note[] {
    // Seatbelt cannot put one folder in another's place, and refuses the write.
    if (process.platform !== "linux") return [];
    const { caches, home } = this.toolchains;
    const isReplaced = ({ path }: Cache) =>
      rules.some(([each, access]) => each === path && /scratch|cache/.test(access));
    const isNamed = ({ path }: Cache) =>
      script.includes(path) ||
      ["~", "HOME", "HOME}", 'HOME"'].some((word) => script.includes(path.replace(home, word)));
    const shared = caches.find(({ name }) => name === ".cache");
    const made = shared && isReplaced(shared) ? this.madeIn(shared) : [];
    const paths = [...made, ...caches.filter((cache) => isNamed(cache) && isReplaced(cache)).map(({ path }) => path)];
    const news = paths.filter((path) => !this.announced.has(path) && this.announced.add(path));
    const text = `The sandbox has its own ${news.join(", ")}, so the user's is unchanged. What is written there is kept under ${this.storage.caches}, and is deleted ${CACHE_DAYS} days after the task's last use.`;
    return news.length > 0 ? [{ text }] : [];
  }

  private madeIn(cache: Cache): string[] {
    const names = tryReaddir(ownCopyOf(this.storage.caches, cache));
    const paths = names.flatMap((name) => (isToolsCache(`${cache.name}/${name}`) ? [] : join(cache.path, name)));
    // bubblewrap makes a mount point for each toolchain that lies there.
    return paths.filter((path) => !this.toolchains.readable.some((shown) => shown.startsWith(path)));
  }
}
