/** The rules that the search explores: the product's, or a copy with a mistake planted in it. */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { Fold } from "../../../src/task/fold/fold";
import * as lease from "../../../src/task/lease";
import { holds, mayExecute, needsStandbysWord, nextMove } from "../../../src/task/ownership";

const SOURCE = join(import.meta.dir, "../../../src/task");

/** The rules, and each file of the fold that imports them. */
const COPIED = ["ownership.ts", "lease.ts", "fold/fold.ts", "fold/apply-owner-record.ts", "fold/apply-request.ts"];

export interface Rules {
  Fold: typeof Fold;
  nextMove: typeof nextMove;
  holds: typeof holds;
  mayExecute: typeof mayExecute;
  needsStandbysWord: typeof needsStandbysWord;
  lease: typeof lease;
  /** The rest are mistakes in how a device carries the rules out. */
  checksBeforeWaiting?: true;
  commandsOutliveCrashes?: true;
  claimsBeforeApplying?: true;
  numbersByPlace?: true;
  sendsBeforeStoring?: true;
  revokedRecordsAre?: "void" | "cut off" | "refused";
  leaseStandsInSleep?: true;
  countsFromAnswer?: true;
  forgetsPromises?: true;
  startsUnconfirmed?: true;
}

export const REAL: Rules = { Fold, nextMove, holds, mayExecute, needsStandbysWord, lease };

/** The real fold over a copy of the rules in which each `before` is replaced. */
export async function patched(...edits: [file: string, before: string, after: string][]): Promise<Rules> {
  const folder = mkdtempSync(join(tmpdir(), "baton-variant-"));
  const source = (name: string) =>
    readFileSync(join(SOURCE, name), "utf8").replace(/from "(\.[^"]+)"/g, (_, path) => {
      const target = join(dirname(name), path);
      return `from ${JSON.stringify(COPIED.includes(`${target}.ts`) ? `./${basename(target)}` : join(SOURCE, target))}`;
    });
  try {
    for (const name of COPIED) writeFileSync(join(folder, basename(name)), source(name));
    for (const [file, before, after] of edits) {
      if (!source(file).includes(before)) throw new Error(`${file} no longer holds: ${before}`);
      writeFileSync(join(folder, file), source(file).replace(before, after));
    }
    const load = (name: string) => import(join(folder, name));
    return { ...(await load("fold.ts")), ...(await load("ownership.ts")), lease: await load("lease.ts") };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
