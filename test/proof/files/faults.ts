/** Faults that are planted in the product's code, one in each build, to show that the test finds them. */
import { join } from "node:path";
import { buildBinary } from "../../../build/binary";
import { targetNamed } from "../../../build/targets";

/** A file under src, its text, and what takes the place of that. */
export const FAULTS: Record<string, [file: string, right: string, wrong: string]> = {
  "garbage collection drops what entries name": [
    "host/history/garbage.ts",
    "of contentsOfEntries(log.allOf(scope)))",
    "of [])",
  ],
  "the writer does not log what it replaces": [
    "host/history/writer.ts",
    "planned.push(isRerun ? edit : { ...edit, before: now })",
    "planned.push({ ...edit, before: null })",
  ],
  "a change is credited to the step that began first": [
    "host/history/watch/attribution.ts",
    "const [first] = authors;",
    "if (reaching[0]) return { authors: [reaching[0]] }; const [first] = authors;",
  ],
  "a scan passes over ignored files": ["host/history/watch/ignored-scan.ts", "if (skip(root)) continue;", "continue;"],
  "a user's file in a folder that the task made is taken for its output": [
    "host/history/watch/recorder.ts",
    "if (!isOutput || !isMade) own.push",
    "if (!isOutput) own.push",
  ],
  "a file that a step does not name is surely its own": [
    "host/history/watch/attribution.ts",
    "if (authors.some(says)) return",
    "if (true) return",
  ],
  "a repository gets no copy": ["host/history/watch/repository-copies.ts", "of gitDirs)", "of [])"],
  "a crash loses the running step": ["host/history/watch/marker.ts", "if (authors.length === 0)", "if (true)"],
  "a missing file travels as a deletion": [
    "host/transfer/receive/reconcile.ts",
    "!!arriving || isDeletion(path)",
    "true",
  ],
  "a landing sees no conflict": ["host/transfer/receive/reconcile.ts", "same(before, old) ||", "true ||"],
  "undo overwrites later edits": ["agent/history/revert.ts", "if (same(current, after) || (", "if (true || ("],
};

export async function buildWith(fault: string, out: string): Promise<void> {
  const [file, right, wrong] = FAULTS[fault];
  const path = join(import.meta.dir, "../../../src", file);
  const source = await Bun.file(path).text();
  if (!source.includes(right)) throw new Error(`${file} no longer holds: ${right}`);
  await buildBinary(targetNamed(undefined), out, "bytecode", {
    name: "fault",
    setup: (build) =>
      void build.onLoad({ filter: new RegExp(`/src/${file}$`) }, () => ({ contents: source.replace(right, wrong) })),
  });
}
