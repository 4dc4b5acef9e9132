/** Edits a text in $VISUAL or $EDITOR. */

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Refusal } from "../../sync/refusal";
import { fileText } from "../../sync/text-encoding";

/** A file's text, without what editors add to it. */
export const savedText = (path: string): string =>
  fileText(readFileSync(path)).replace(/\r\n?/g, "\n").replace(/\n$/, "");

/** Blocks until the editor exits, so that nothing else reads the terminal meanwhile. */
export function editExternally(text: string): string {
  const isWindows = process.platform === "win32";
  const editor = process.env.VISUAL || process.env.EDITOR || (isWindows ? "notepad" : "vi");
  const folder = mkdtempSync(join(tmpdir(), "baton-"));
  const path = join(folder, "prompt.md");
  try {
    writeFileSync(path, text);
    // The variable may hold options, as in `code --wait`.
    const command = isWindows ? ["cmd", "/c", editor, path] : ["sh", "-c", `${editor} "$1"`, "sh", path];
    const { success, exitCode, signalCode } = Bun.spawnSync(command, { stdio: ["inherit", "inherit", "inherit"] });
    if (!success)
      throw new Refusal(
        `${editor} ended with ${signalCode ?? exitCode}, so the text is as it was. $EDITOR chooses the editor.`,
      );
    return savedText(path);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
