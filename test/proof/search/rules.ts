/** The rules that the search explores: the product's, or a copy with a mistake planted in it. */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Fold } from "../../../src/task/fold/fold";
import { nextMove } from "../../../src/task/ownership";

const SOURCE = join(import.meta.dir, "../../../src/task");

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
      return `from ${JSON.stringify(path === "../ownership" ? "./ownership" : join(SOURCE, dirname(name), path))}`;
    });
  try {
    if (!source("ownership.ts").includes(before)) throw new Error(`ownership.ts no longer holds: ${before}`);
    writeFileSync(join(folder, "ownership.ts"), source("ownership.ts").replace(before, after));
    writeFileSync(join(folder, "fold.ts"), source("fold/fold.ts"));
    const [fold, ownership] = [await import(join(folder, "fold.ts")), await import(join(folder, "ownership.ts"))];
    return { Fold: fold.Fold, nextMove: ownership.nextMove };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
