/** What a handoff would leave behind, take along and install, from the folder's listing alone. */
import type { HandoffPreview } from "../../../task/messages/handoff-preview";
import type { History } from "../../history/history";
import { parentOf } from "../../os/file-names";
import { privacyIn } from "../../workspace/scope";
import { isSecretFile } from "../../workspace/secret-files";
import { lstatWithin } from "../../workspace/version";
import { setUpFor } from "../receive/set-up";
import type { Wishes } from "./build-manifest";
import { ExtraFiles } from "./extra-files";
import { leftBehindLines, stayingPaths } from "./left-behind";
import { refuseIfTooLarge } from "./limits";
import { readRepositories } from "./repositories";
import { excluder, listOnce, type Stays, Travelling } from "./travelling";

const MAX_SECRETS_OFFERED = 5;

type FilesPreview = Pick<HandoffPreview, "stays" | "secrets" | "included"> & { setup?: string; filters: string[] };

/** Throws the `Refusal` that the handoff would meet here, as in the middle of a rebase. */
export function previewFiles(history: History, workspace: string, wishes: Wishes, exclude?: string[]) {
  return history.folder(workspace).withIndex(false, async (recorder): Promise<FilesPreview> => {
    const isExcluded = excluder(exclude);
    const listing = recorder?.index ?? (await listOnce(workspace, privacyIn(workspace, history.home), isExcluded));
    const travelling = new Travelling(listing, isExcluded);
    const sizes = travelling.sizes();
    refuseIfTooLarge(sizes);
    const repositories = await readRepositories(history, workspace, (path) => travelling.isClosed(path, true));
    const extra = new ExtraFiles(travelling);
    extra.refresh(wishes.include, repositories);
    const { included } = extra;
    const stayed = new Map<string, Stays>();
    for (const [path, seen] of listing.files) {
      const why = travelling.whyStays(path, seen);
      if (why) stayed.set(path, why);
    }
    const behind = stayingPaths(listing, stayed);
    const secrets = behind.flatMap(([path, why]) =>
      (why === "secret" || why === "ignored") && isSecretFile(workspace, path) && !included.includes(path) ? path : [],
    );
    const entries = sizes.map(([path]) => ({ path }));
    const manifest = { stayed: behind.map(([path]) => path), included, entries, setup: wishes.setup };
    return {
      stays: leftBehindLines(workspace, behind, extra, repositories),
      secrets: secrets
        .filter((path) => path.isWellFormed() && lstatWithin(workspace, path)?.isFile())
        .sort((a, b) => Number(!!parentOf(a)) - Number(!!parentOf(b)))
        .slice(0, MAX_SECRETS_OFFERED),
      included: included.map((path) => path.toWellFormed()),
      setup: setUpFor(manifest, true, { has: () => false, changes: () => false }),
      filters: [...new Set([...repositories.values()].flatMap(({ checkout }) => checkout.filters ?? []))],
    };
  });
}
