/**
 * Serves a workspace to the computer that takes the task. Git history, and files that the phone never held, are relayed
 * from the computer that the task came from.
 */
import { concat } from "../../../sync/bytes";
import { Refusal } from "../../../sync/refusal";
import { admit, Commits, notOnOffer, OfList, type Piece, Read, readAdmitter } from "../../agent/transfer/calls";
import { filesIn, type Named } from "../../agent/transfer/manifest";
import { PHONE_OWNER_WORDING } from "../../task/wording/phone-owner";
import type { HostContext } from "./context";
import type { StoredManifest, Workspace } from "./workspace";

const names = new WeakMap<StoredManifest, Map<string, Named>>();

function namesIn(list: StoredManifest): Map<string, Named> {
  const known = names.get(list) ?? new Map(filesIn(list.manifest).map((file) => [file.hash, file]));
  names.set(list, known);
  return known;
}

export function serveFiles(context: HostContext): void {
  const { mesh, device } = context;
  const admitRead = readAdmitter(device);
  const wordsFor = (task: string) => PHONE_OWNER_WORDING[device.taskCache.summaries.get(task)?.language ?? "en"];

  async function open({ task, manifest }: OfList) {
    const workspace = await context.workspace(task);
    // After a reload the manifest on offer has to be made again.
    await workspace.serial.run(() => workspace.pack());
    const list = await workspace.list(manifest);
    if (!list) throw notOnOffer();
    return { workspace, list };
  }

  function fromSource(workspace: Workspace, topic: string, params: object) {
    const { task, arrival } = workspace;
    const { name, link } = context.sourceOf(workspace);
    if (!link) throw new Refusal(wordsFor(task).lenderAway(name));
    return link.call(topic, { value: { ...params, task, manifest: arrival?.list.hash } });
  }

  mesh.handle(
    "held",
    OfList,
    async (link, of) => {
      await admit(device, link, of);
      return { value: [...(await context.workspace(of.task)).held] };
    },
    "execute",
  );

  mesh.handle(
    "commits",
    Commits,
    async (link, { haves, module, ...of }) => {
      await admit(device, link, of);
      return fromSource(await context.workspace(of.task), "commits", { haves, module });
    },
    "execute",
  );

  mesh.handle(
    "files",
    Read,
    async (link, read) => {
      await admitRead(link, read);
      const { workspace, list } = await open(read);
      const pieces = read.pieces.map(({ hash, offset, length }): Piece => ({ hash, offset, length }));
      const own = await Promise.all(pieces.map(({ hash }) => workspace.read(hash)));
      const lacking = pieces.filter((_, at) => !own[at]);
      const relayed =
        lacking.length > 0 && (await fromSource(workspace, "files", { pieces: lacking, done: 0, total: 0 }));
      const files = relayed ? namesIn(list) : undefined;
      let end = 0;
      const parts = pieces.map(({ hash, offset, length }, at) => {
        if (own[at] || !relayed) return own[at]?.subarray(offset, offset + length) ?? new Uint8Array();
        end += length;
        const [part, file] = [relayed.bytes.subarray(end - length, end), files?.get(hash)];
        // The target would ask for a new offer, and no new one would be any better.
        if (file?.size === length && device.platform.crypto.hash(part) !== hash)
          throw new Refusal(wordsFor(read.task).lenderChanged(file.name, context.sourceOf(workspace).name));
        return part;
      });
      return { value: [], bytes: concat(parts) };
    },
    "execute",
  );
}
