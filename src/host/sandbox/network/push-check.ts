/** Holds a push to the branches that were granted, by reading the commands at the start of git's own protocol. */
import { Refusal } from "../../../../sync/refusal";
import { repositoryAround } from "../../git/repository";
import { git } from "../../git/run-git";

const MAX_COMMAND_BYTES = 64 * 1024;

/** The lines before the first flush packet, or undefined if that has not come yet. */
function packetLines(bytes: Buffer): string[] | undefined {
  const lines: string[] = [];
  for (let at = 0; at + 4 <= bytes.length; ) {
    const size = bytes.toString("latin1", at, at + 4);
    if (size === "0000") return lines;
    const length = /^[\da-f]{4}$/.test(size) ? Number.parseInt(size, 16) : 0;
    if (length <= 4) throw new Refusal("The push could not be read.");
    lines.push(bytes.toString("utf8", at + 4, at + length));
    at += length;
  }
  return undefined;
}

/** The server would take a forced update as any other: it is git in the sandbox that is meant to refuse one. */
async function isFastForward(workspace: string, from: string, to: string): Promise<boolean> {
  if (/^0+$/.test(from)) return true;
  const repository = repositoryAround(workspace);
  return !!repository && (await git(repository, ["merge-base", from, to], { isPartial: true })).includes(from);
}

/**
 * Passes on what git sends to `receive-pack`. If it would delete a branch, force one or move another, it throws before
 * a byte.
 */
export async function* onlyBranches(
  sent: AsyncIterable<Buffer>,
  branches: string[],
  workspace: string,
): AsyncGenerator<Buffer> {
  let held: Buffer | undefined = Buffer.alloc(0);
  for await (const chunk of sent) {
    if (!held) {
      yield chunk;
      continue;
    }
    held = Buffer.concat([held, chunk]);
    const lines = packetLines(held);
    if (!lines && held.length > MAX_COMMAND_BYTES) throw new Refusal("The push names too many branches.");
    if (!lines) continue;
    for (const line of lines.filter((one) => !/^shallow [\da-f]+\n?$/.test(one))) {
      const [, old = "", id = "0", branch = ""] =
        /^([\da-f]+) ([\da-f]+) refs\/heads\/([^\0\n]+)(\0.*|\n)?$/s.exec(line) ?? [];
      if (/^0+$/.test(id) || !branches.includes(branch))
        throw new Refusal(
          `The sandbox stopped a push of more than ${branches.join(", ")}. To ask the user for it, name all that is pushed in the command.`,
        );
      if (!(await isFastForward(workspace, old, id)))
        throw new Refusal(
          `The sandbox stopped a forced push of ${branch}. To ask the user for it, put --force in the command.`,
        );
    }
    yield held;
    held = undefined;
  }
}
