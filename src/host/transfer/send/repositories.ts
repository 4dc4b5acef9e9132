/** The repositories of a workspace that is to travel: its own, and the submodules that are checked out. */
import { join } from "node:path";
import { Refusal } from "../../../../sync/refusal";
import { type Checkout, type Checkouts, checkoutsIn } from "../../../agent/transfer/checkout";
import { parseRoot } from "../../../agent/transfer/manifest";
import { isWithin } from "../../../task/policy/paths";
import { repositoryAt } from "../../git/repository";
import type { Scope } from "../../history/store/log";
import type { Storage } from "../../history/store/storage";
import { GitTrust } from "../../sandbox/guard/git-trust";
import { storageOf } from "../../sandbox/storage";
import { lstatWithin } from "../../workspace/version";
import type { ReceivePlan } from "../receive/apply";
import { withoutForeign } from "../repository/foreign";
import { cachedRepository, type Reading, userOf } from "../repository/read";

/** By path, each before those inside it. `isClosed` says which paths stay behind. */
export async function readRepositories({ home }: Storage, folder: string, isClosed: (path: string) => boolean) {
  const readings = new Map<string, Reading>();
  if (!repositoryAt(folder) && lstatWithin(folder, ".git")?.isFile())
    throw new Refusal(
      `${folder} is a worktree whose repository has moved or gone. Run git worktree repair ${folder} in that repository.`,
    );
  const paths = [""];
  for (const path of paths) {
    const repository = !path || lstatWithin(folder, path)?.isDirectory() ? repositoryAt(join(folder, path)) : undefined;
    if (!repository) continue;
    const reading = await cachedRepository(repository, userOf(home));
    readings.set(path, reading);
    paths.push(...reading.links.map((link) => (path ? `${path}/${link}` : link)).filter((link) => !isClosed(link)));
  }
  return readings;
}

/** `arrival` is the plan by which the task came to this folder, unless it is the one where the task began. */
export function checkoutsOf(
  { home, store }: Storage,
  { task, folder }: Scope,
  readings: Map<string, Reading>,
  arrival: ReceivePlan | undefined,
  isClosed: ((path: string) => boolean) | undefined,
): Checkouts | undefined {
  const root = arrival?.foreign && store.read({ hash: arrival.manifest });
  const arrived = checkoutsIn(root ? parseRoot(root).git : undefined);
  const [own, ...modules] = [...readings].map(([path, reading]): { path: string; checkout: Checkout } => {
    const foreign = arrival?.foreign?.[path];
    const checkout = foreign ? withoutForeign(reading, foreign, arrived.get(path)) : reading.checkout;
    const closed = isClosed ? reading.tracked.filter((file) => isClosed(path ? `${path}/${file}` : file)) : [];
    return { path, checkout: { ...checkout, absent: [...new Set([...checkout.absent, ...closed])] } };
  });
  const [trust, top] = [new GitTrust(storageOf({ home, task })), readings.get("")?.repository];
  const isTasks = (top && !trust.isUsers(top) && trust.written.some((one) => isWithin(one, folder))) || undefined;
  return own && { ...own.checkout, modules: modules.length > 0 ? modules : undefined, isTasks };
}
