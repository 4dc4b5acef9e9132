/** The rules that the search explores: the product's, or a copy with a mistake planted in it. */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { Fold } from "../../../src/task/fold/fold";
import { nextMove } from "../../../src/task/ownership";

const SOURCE = join(import.meta.dir, "../../../src/task");

/** ownership.ts, and each file of the fold that imports it. */
const COPIED = ["ownership.ts", "fold/fold.ts", "fold/apply-owner-record.ts", "fold/apply-request.ts"];

export interface Rules {
  Fold: typeof Fold;
  nextMove: typeof nextMove;
  /** The rest are mistakes in how a device carries the rules out. */
  checksBeforeWaiting?: true;
  commandsOutliveCrashes?: true;
  claimsBeforeApplying?: true;
  numbersByPlace?: true;
  sendsBeforeStoring?: true;
  revokedRecordsAre?: "void" | "cut off" | "refused";
}

export const REAL: Rules = { Fold, nextMove };

/** The real fold over a copy of ownership.ts in which `before` is replaced. */
export async function patched(before: string, after: string): Promise<Rules> {
  const folder = mkdtempSync(join(tmpdir(), "baton-variant-"));
  const source = (name: string) =>
    readFileSync(join(SOURCE, name), "utf8").replace(/from "(\.[^"]+)"/g, (_, path) => {
      const target = join(dirname(name), path);
      return `from ${JSON.stringify(COPIED.includes(`${target}.ts`) ? `./${basename(target)}` : join(SOURCE, target))}`;
    });
  try {
    if (!source("ownership.ts").includes(before)) throw new Error(`ownership.ts no longer holds: ${before}`);
    for (const name of COPIED) writeFileSync(join(folder, basename(name)), source(name));
    writeFileSync(join(folder, "ownership.ts"), source("ownership.ts").replace(before, after));
    const [fold, ownership] = [await import(join(folder, "fold.ts")), await import(join(folder, "ownership.ts"))];
    return { Fold: fold.Fold, nextMove: ownership.nextMove };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
