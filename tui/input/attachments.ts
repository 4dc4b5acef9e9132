/** The files that go with the next line. */
import { statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { isImagePath, readUpload, uploadOf } from "../../src/cli/uploads";
import type { Upload } from "../../src/task/screen";
import { Refusal } from "../../sync/refusal";

const MAX_PATH_CHARS = 1024;
const CLIPBOARD_WAIT_MS = 3000;

/** A path as a terminal writes a dropped file, or as one is typed. */
export function pathIn(text: string, folder = process.cwd()): string {
  const word = text.trim();
  const bare = /^(['"])(.*)\1$/.exec(word)?.[2] ?? (process.platform === "win32" ? word : word.replace(/\\(.)/g, "$1"));
  const path = bare.startsWith("file:///") && URL.canParse(bare) ? Bun.fileURLToPath(bare) : bare;
  return resolve(folder, path.replace(/^~(?=\/|$)/, homedir()));
}

/** The picture that some text is the path of, if it is. */
export function imageAt(text: string, folder: string): string | undefined {
  if (text.length > MAX_PATH_CHARS || /\p{Cc}/u.test(text.trim()) || !isImagePath(text.trim().replace(/['"]$/, "")))
    return undefined;
  try {
    const path = pathIn(text, folder);
    return statSync(path).isFile() ? path : undefined;
  } catch {
    // Then it is only text.
    return undefined;
  }
}

function clipboardReader(): string[] {
  if (process.platform === "darwin") return ["pngpaste", "-"];
  if (process.env.WAYLAND_DISPLAY) return ["wl-paste", "--type", "image/png"];
  return ["xclip", "-selection", "clipboard", "-target", "image/png", "-out"];
}

export class Attachments {
  files: Upload[] = [];

  constructor(private readonly folder: () => string) {}

  async add(path: string): Promise<void> {
    this.files.push(await readUpload(path));
  }

  async addFromClipboard(): Promise<void> {
    const reader = clipboardReader();
    const instead = "drop the file here, or use /attach FILE";
    if (!Bun.which(reader[0] ?? "")) throw new Refusal(`To paste a picture, install ${reader[0]}. Or ${instead}.`);
    const bytes = await new Response(
      Bun.spawn(reader, { stderr: "ignore", timeout: CLIPBOARD_WAIT_MS }).stdout,
    ).bytes();
    if (Buffer.from(bytes.subarray(1, 4)).toString() !== "PNG")
      throw new Refusal(`The clipboard holds no picture. Copy one, or ${instead}.`);
    this.files.push(await uploadOf(`pasted-${this.files.length + 1}.png`, "image/png", bytes));
  }

  /** Hands them over, with the pictures that the line mentions. If that fails, they are kept. */
  async send<T>(line: string, deliver: (files: Upload[]) => Promise<T>): Promise<T> {
    const mentions = [...line.matchAll(/(?<!\S)@("[^"\n]+"|\S+?\.(?:png|jpe?g|gif|webp)\b)/gi)];
    const pictures = new Set(mentions.flatMap(([, word = ""]) => imageAt(word, this.folder()) ?? []));
    const own = this.files;
    this.files = [];
    try {
      return await deliver([...own, ...(pictures.size > 0 ? await Promise.all([...pictures].map(readUpload)) : [])]);
    } catch (error) {
      this.files.unshift(...own);
      throw error;
    }
  }
}
