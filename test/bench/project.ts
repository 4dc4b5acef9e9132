/** A clone of a real repository, which is BENCH_PROJECT or else this one, and the places in it that a job works on. */
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";

export const PROJECT = process.env.BENCH_PROJECT ?? join(import.meta.dir, "../..");

const SOURCE = /\.(c|cc|cpp|go|java|js|py|rs|ts)$/;
const [MIN_LINES, MAX_LINES] = [150, 1500];
/** A name of two or more words, as a model would search for. */
const IDENTIFIER = /\b(?=\w{14,})[a-z]+(?:_[a-z]+|[A-Z][a-z]+)+(?=\()/;

export interface Place {
  path: string;
  extension: string;
  /** A line that the file has once, its number, and a name in it. */
  line: string;
  number: number;
  name: string;
}

function git(cwd: string, ...args: string[]): string {
  const { success, stdout, stderr } = Bun.spawnSync(["git", ...args], { cwd });
  if (!success) throw new Error(`git ${args.join(" ")}: ${stderr}`);
  return stdout.toString();
}

function placeIn(folder: string, path: string): Place[] {
  const text = readFileSync(join(folder, path), "utf8");
  const lines = text.split("\n");
  if (lines.length < MIN_LINES || lines.length > MAX_LINES) return [];
  const isFit = (line: string, at: number) => at > 60 && IDENTIFIER.test(line) && text.split(line).length === 2;
  const at = lines.findIndex(isFit);
  const name = IDENTIFIER.exec(lines[at] ?? "")?.[0];
  return name ? [{ path, extension: extname(path), line: lines[at], number: at + 1, name }] : [];
}

function open() {
  const folder = join(mkdtempSync(join(tmpdir(), "baton-bench-")), "project");
  process.on("exit", () => rmSync(join(folder, ".."), { recursive: true }));
  git(
    "/",
    "clone",
    "-q",
    "--config=user.name=A",
    "--config=user.email=a@a.test",
    "--config=gc.auto=0",
    PROJECT,
    folder,
  );
  const head = git(folder, "rev-parse", "HEAD").trim();
  const paths = git(folder, "ls-files", "-z").split("\0").slice(0, -1);
  // In the order of their hashes, so that nobody chose them.
  const sources = paths.filter((path) => SOURCE.test(path)).sort((a, b) => Bun.hash.crc32(a) - Bun.hash.crc32(b));
  const places = sources.values().flatMap((path) => placeIn(folder, path));
  return {
    folder,
    size: `${paths.length.toLocaleString("en")} files`,
    places: places.take(8).toArray(),
    /** Returns the subjects of the commits that it takes back. */
    async reset(): Promise<string> {
      const log = git(folder, "log", "--format=%s", `${head}..`);
      git(folder, "reset", "-q", "--hard", head);
      // git rereads each file that is as new as its index, so a repository in daily use is one whose index is later.
      await Bun.sleep(1100);
      git(folder, "update-index", "-q", "--refresh", "--force-write-index");
      return log;
    },
  };
}

let opened: ReturnType<typeof open> | undefined;

/** One clone serves the whole run. */
export async function project() {
  opened ??= open();
  await opened.reset();
  return opened;
}
