import { expect, test } from "bun:test";
import { lstatSync } from "node:fs";
import { onDisk } from "../../../src/host/os/file-names";
import { FolderStats } from "../../../src/host/os/folder-stats";
import { sharedListing } from "../../../src/host/workspace/shared-listing";
import { walk } from "../../../src/host/workspace/walk";
import { tasks } from "../../support/folder-task";
import { sh } from "../../support/tree";

const { folder, outlast } = tasks();

test("stats relative to a folder are exactly those of lstat, since stamps from both are compared", () => {
  const root = folder();
  sh(
    root,
    `mkdir a z; for n in {1..600}; do echo $n > a/$n; touch -d @$((n * 3456789)).$((n * 1618033)) a/$n; done; cd z
    touch 한글 $'\\xff' old; touch -d 1960-01-01 old; ln -s nowhere link; ln old twin; truncate -s 5G large; chmod 4711 large`,
  );
  using stats = new FolderStats(root);
  for (const { path } of walk(root)) {
    const { ino, size, mode, nlink, uid, gid, mtimeMs, ctimeMs, birthtimeMs } = lstatSync(onDisk(root, path));
    expect(stats.at(path)).toMatchObject({ ino, size, mode, nlink, uid, gid, mtimeMs, ctimeMs, birthtimeMs });
  }
  expect([stats.at("z/gone"), stats.at("gone/too")]).toEqual([undefined, undefined]);
});

test("a folder's listing is handed on once, and not after the folder has changed", () => {
  const root = folder({ a: "" });
  outlast(Date.now() + 25);
  const list = () => sharedListing(root, lstatSync(root));
  expect(list()).toBe(list());
  list();
  sh(root, "touch b");
  expect(list()).toHaveLength(2);
});
