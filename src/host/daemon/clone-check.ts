/** Notices that a home is a copy of another, by its database being another file than at the last start. */
import { statSync } from "node:fs";
import type { Platform } from "../../../sync/ports";
import type { Home } from "../home/home";

/** When the copy was first started, if it is one. */
export async function copiedAt(home: Home, { store, clock }: Platform): Promise<number | undefined> {
  const file = String(statSync(home.database, { bigint: true }).ino);
  const [known, since] = (await store.get("home"))?.split(" ") ?? [];
  if (known === file) return Number(since) || undefined;
  const at = known === undefined ? 0 : Math.floor(clock.now());
  await store.set("home", `${file} ${at}`);
  return at || undefined;
}
