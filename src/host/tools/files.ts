/** The file tools on this computer's disk, in the daemon's own process. */
import { isAbsolute } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { toolsOn } from "../../agent/files";
import type { Folder } from "../../agent/files/folder";
import type { Tool } from "../../agent/ports";
import type { FileVersion } from "../../task/records";
import { learnSecrets } from "../home/secrets";
import type { ToolContext } from "../home/tool-context";
import { tryReaddir } from "../os/fs";
import { pictureOf } from "../os/picture";
import { browse } from "./folder-entries";
import { locate, needToRead } from "./locate";
import { Matcher } from "./regex-process";
import { Opened, replaceFile } from "./safe-open";

const folderOf = (context: ToolContext): Folder => ({
  masker: context.masker,
  learnSecrets: (text) => learnSecrets(context.masker, text),
  hash: (bytes) => Bun.CryptoHasher.hash("sha256", bytes, "hex"),
  locate: (path) => locate(context, path),
  needToRead,
  open: async ({ real, name }) => Opened.file(real, name),
  // Nothing is awaited, so no other task's write comes between the comparison and this one.
  async swap({ real, name, secret }, old, bytes) {
    // Windows does not replace a file that is open, so it is closed first.
    const look = () => {
      using now = Opened.file(real, name);
      const isAsPlanned = old === undefined ? !now : now && !now.readOnly && now.read().equals(old);
      return { isAsPlanned, was: now?.stats };
    };
    const { isAsPlanned, was } = look();
    if (!isAsPlanned) return false;
    if (!old || Buffer.compare(old, bytes) !== 0) replaceFile(real, bytes, was, secret ? 0o600 : 0o666);
    return true;
  },
  browse: (top, options) => browse(context, top, options),
  namesIn(path) {
    try {
      const { real, inside, secret } = locate(context, path);
      // A link in the workspace must not tell of the names outside it.
      return secret || (!inside && !isAbsolute(path)) ? [] : tryReaddir(real);
    } catch (error) {
      if (error instanceof Refusal) return [];
      throw error;
    }
  },
  picture: pictureOf,
  pdfText: async (...job) => (await import("../documents/convert")).pdfText(...job),
  scanner: (pattern) => new Matcher(pattern),
});

export const fileTools = (context: ToolContext): Tool[] => toolsOn(folderOf(context));

/** The hash is null where there is no regular file. */
export async function fileVersionOf(context: ToolContext, path: string): Promise<FileVersion> {
  const { real, name } = locate(context, path);
  using opened = Opened.at(real);
  return { path: name, hash: opened?.stats.isFile() ? await opened.hash() : null };
}
