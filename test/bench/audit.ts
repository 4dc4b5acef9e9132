/** The audit and the check of a task of 100,000 records. */
import { ok, strictEqual } from "node:assert";
import { join } from "node:path";
import { writeLongTask } from "../support/long-task";
import { BINARY, world } from "../support/world";
import { type Figures, timed } from "./figures";

const RECORDS = 100_000;

export async function audit(): Promise<Figures> {
  await using w = await world();
  const laptop = w.device("laptop");
  await writeLongTask(laptop, "A long haul", Math.ceil(RECORDS / 3));
  const [{ id }] = await laptop.json(["ls"]);
  const cold = async (output: string, ...args: string[]) => {
    await laptop.kill();
    const options = { env: laptop.env, stdout: Bun.file(join(w.root, output)) };
    return timed(async () => strictEqual(await Bun.spawn([BINARY, ...args], options).exited, 0));
  };
  const figures = {
    "`baton audit` of 100,000 records, cold, ms": await cold("tree", "audit", id),
    "`baton audit --json`, cold, ms": await cold("export", "audit", id, "--json"),
    "`baton verify FILE`, ms": await cold("verdict", "verify", join(w.root, "export"), "--json"),
    "`baton verify`, cold, ms": await cold("home", "verify"),
  };
  ok((await Bun.file(join(w.root, "verdict")).json()).records >= RECORDS);
  return figures;
}
