/**
 * The files that travel although a folder's index leaves them out: ignored ones that a pattern includes or a submodule
 * tracks, and secret ones that the user has named.
 */
import { readlinkSync } from "node:fs";
import { mayTravel } from "../../../agent/transfer/path";
import { isSecretPath } from "../../../task/policy/paths";
import { isRegular, isUnchanged, type Seen, seenOf } from "../../history/watch/seen";
import { covers, nameOf, onDisk, parentOf, parentsOf } from "../../os/file-names";
import { ifAccessible } from "../../os/fs";
import { IncludeRules } from "../../workspace/included";
import { isSecretFile } from "../../workspace/secret-files";
import { lstatWithin } from "../../workspace/version";
import type { Reading } from "../repository/read";
import type { Travelling } from "./travelling";

export class ExtraFiles {
  /** With the ignored folders above them. A file's hash is kept for as long as its stamp is the same. */
  files = new Map<string, Seen>();
  /** The outermost of those that a pattern names. */
  included: string[] = [];

  constructor(private readonly travelling: Travelling) {}

  /** `typed` are the user's own patterns. Unset: the target takes no ignored file. */
  refresh(typed: string[] | undefined, repositories: Map<string, Reading>): void {
    const { listing, isExcluded } = this.travelling;
    const { workspace, omitted } = listing;
    const ignored = [...omitted].flatMap(([path, why]) => (why === "ignored" ? path : []));
    const rules = typed && new IncludeRules(workspace, typed);
    const secrets = typed?.length
      ? [...listing.files].filter(([path, seen]) => isSecretFile(workspace, path) && isRegular(seen))
      : [];
    const matches = [
      ...(rules?.ignoredMatches(ignored) ?? []),
      ...secrets.map(([path]) => ({ path, kind: "file" as const })),
    ];
    const named = new Set(
      matches.flatMap((entry) => {
        const { path, kind } = entry;
        const isSecret = isSecretFile(workspace, kind === "folder" ? `${path}/` : path);
        return (isSecret && (kind !== "file" || rules?.withholds(entry))) || isExcluded(path, kind === "folder")
          ? []
          : path;
      }),
    );
    const tracked = [...repositories].flatMap(([module, reading]) =>
      module && ignored.some((path) => path.startsWith(`${module}/`))
        ? reading.tracked
            .map((path) => `${module}/${path}`)
            .filter((path) => covers(omitted, path) && !isSecretFile(workspace, path) && !isExcluded(path))
        : [],
    );

    const earlier = this.files;
    this.files = new Map();
    const add = (path: string): boolean => {
      if (this.files.has(path)) return true;
      const stats = mayTravel(path) && !listing.isPrivate(path) && ifAccessible(() => lstatWithin(workspace, path));
      if (!stats) return false;
      const old = earlier.get(path);
      const value = stats.isSymbolicLink() ? nameOf(readlinkSync(onDisk(workspace, path), "buffer")) : undefined;
      this.files.set(
        path,
        old && !old.isRacy && isUnchanged(old, stats) ? old : { ...seenOf(stats, undefined), value },
      );
      return true;
    };
    for (const path of [...named, ...tracked])
      if (add(path))
        for (const parent of parentsOf(path)) if (covers(omitted, parent) || isSecretPath(`${parent}/`)) add(parent);
    this.included = [...named].filter((path) => this.files.has(path) && !named.has(parentOf(path))).sort();
  }
}
