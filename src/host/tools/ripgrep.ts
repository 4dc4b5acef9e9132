/**
 * Has the system's ripgrep find the files that hold a search's literals, on every core. It only narrows the walk: what
 * may be seen, and what matches, is decided afterwards as it is without ripgrep.
 */
import type { Prefilter } from "../../agent/files/folder";
import { nameOf } from "../os/file-names";

/** Enough for a page of matches, so that a common word need not be looked for in every file. */
const BATCH_FILES = 200;
/** It obeys only the .gitignore files in and under the folder, so it leaves out no more than the walk does. */
const OPTIONS =
  `--no-config --files-with-matches --null --line-buffered --fixed-strings --hidden --glob=!.git --path-separator=/
  --no-require-git --no-ignore-dot --no-ignore-parent --no-ignore-global --no-ignore-exclude --no-ignore-messages`.split(
    /\s+/,
  );
/** A glob for names alone that means the same to ripgrep. */
const PLAIN_GLOB = /^\*?[\w.-]*(\{[\w.-]+(,[\w.-]+)+\})?$/;
const [NO_MATCH, PREFIX] = [1, "./".length];

export interface Narrowing {
  ripgrep: string;
  folder: string;
  prefilter: Prefilter;
  glob: string | undefined;
  signal: AbortSignal;
}

/** A shorter literal is in too many files to be of use. U+FFFD stands for bytes that ripgrep would not match with it. */
export const canNarrow = ({ literals }: Prefilter): boolean =>
  literals.every((literal) => literal.length > 1 && literal.isWellFormed() && !/[\0\ufffd]/.test(literal));

/** Yields paths from the folder, in batches. It ends with undefined if ripgrep failed, or could not read something. */
export async function* filesWithLiterals(narrowing: Narrowing): AsyncGenerator<string[] | undefined> {
  const { ripgrep, folder, prefilter, glob, signal } = narrowing;
  const command = [ripgrep, ...OPTIONS, ...prefilter.literals.map((literal) => `--regexp=${literal}`)];
  if (prefilter.regex.ignoreCase) command.push("--ignore-case");
  if (glob && PLAIN_GLOB.test(glob)) command.push(`--type-add=wanted:${glob}`, "--type=wanted");
  const child = Bun.spawn([...command, "."], { cwd: folder, env: {}, stdio: ["ignore", "pipe", "ignore"], signal });
  try {
    const batch: string[] = [];
    let rest = Buffer.alloc(0);
    for await (const chunk of child.stdout) {
      rest = Buffer.concat([rest, chunk]);
      for (let end = rest.indexOf(0); end !== -1; end = rest.indexOf(0)) {
        batch.push(nameOf(rest.subarray(PREFIX, end)));
        rest = rest.subarray(end + 1);
      }
      if (batch.length >= BATCH_FILES) yield batch.splice(0);
    }
    const status = await child.exited;
    signal.throwIfAborted();
    yield batch;
    if (status > NO_MATCH) yield undefined;
  } finally {
    child.kill();
  }
}
