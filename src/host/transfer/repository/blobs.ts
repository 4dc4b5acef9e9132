/** Takes working files from the git objects that are here anyway, so that their contents do not travel twice. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Named } from "../../../agent/transfer/manifest";
import type { Repository } from "../../git/repository";
import { git, gitBytes } from "../../git/run-git";
import { type ContentStore, MAX_PACKED_BYTES } from "../../history/store/content-store";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { digest, sha256 } from "../../workspace/version";
import { lookUp } from "./pack";

const BATCH_BYTES = 16 * 1024 * 1024;

/** Stores those of the files that are as `commit` has them. Their names start with `prefix`. */
export async function storeBlobs(
  store: ContentStore,
  repository: Repository,
  commit: string,
  prefix: string,
  files: Named[],
) {
  const lacking = files.filter((file) => file.name.startsWith(prefix) && !store.has(file));
  const rows = lacking.length > 0 ? await git(repository, ["ls-tree", "-r", "-z", commit], { isPartial: true }) : [];
  const ids = new Map(rows.map((row) => [prefix + row.slice(row.indexOf("\t") + 1), row.split(/[ \t]/, 3)[2] ?? ""]));
  const named = lacking.flatMap((file) => (ids.has(file.name) ? { ...file, id: ids.get(file.name) ?? "" } : []));
  const sizes = await lookUp(
    repository,
    named.map(({ id }) => id),
  );
  const likely = [
    ...new Map(named.flatMap((file) => (sizes.get(file.id)?.size === file.size ? [[file.hash, file]] : []))).values(),
  ];

  const batches: (typeof likely)[] = [];
  let room = 0;
  for (const file of likely.filter(({ size }) => size <= MAX_PACKED_BYTES)) {
    if (file.size >= room) [room] = [BATCH_BYTES, batches.push([])];
    batches.at(-1)?.push(file);
    room -= file.size;
  }
  for (const batch of batches) {
    const output = await gitBytes(repository, ["cat-file", "--batch"], { input: batch.map(({ id }) => id) });
    let at = 0;
    for (const { hash, size } of batch) {
      if (isTimeToYield()) await yieldToLoop();
      const start = output.indexOf("\n", at) + 1;
      const bytes = output.subarray(start, start + size);
      if (sha256(bytes) === hash) store.add(bytes, hash);
      at = start + size + 1;
    }
  }
  for (const file of likely.filter(({ size }) => size > MAX_PACKED_BYTES)) {
    const to = join(repository.gitDir, "blob");
    await gitBytes(repository, ["cat-file", "blob", file.id], { to });
    if ((await digest(to)).hash === file.hash) store.adopt(file, to);
    else rmSync(to);
  }
}
