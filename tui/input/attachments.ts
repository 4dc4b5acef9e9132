/** The files, pictures and command outputs that are attached to the next line. */
import { statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import type { Watched } from "../../src/client/connection";
import { isImagePath, readUpload, uploadOf } from "../../src/client/uploads";
import type { Upload } from "../../src/task/messages/screen";
import { Refusal } from "../../sync/refusal";
import type { Words } from "../wording";
import { outputName, outputOf } from "./command-output";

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
  /** Commands typed after `!`. Their output is read when the line is sent. */
  outputs: Watched[] = [];

  constructor(private readonly folder: () => string) {}

  get names(): string[] {
    return [...this.outputs.map(outputName), ...this.files.map(({ name }) => name)];
  }

  dropLast(): void {
    (this.files.length > 0 ? this.files : this.outputs).pop();
  }

  async add(path: string): Promise<void> {
    this.files.push(await readUpload(path));
  }

  async addFromClipboard({ messages }: Words): Promise<void> {
    const reader = clipboardReader();
    const [program = ""] = reader;
    if (!Bun.which(program)) throw new Refusal(messages.noReader(program));
    const bytes = await new Response(
      Bun.spawn(reader, { stderr: "ignore", timeout: CLIPBOARD_WAIT_MS }).stdout,
    ).bytes();
    if (Buffer.from(bytes.subarray(1, 4)).toString() !== "PNG") throw new Refusal(messages.noPicture);
    this.files.push(await uploadOf(`pasted-${this.files.length + 1}.png`, "image/png", bytes));
  }

  /** Passes the attachments and the pictures that the line mentions to `deliver`. If that fails, they stay attached. */
  async send<T>(line: string, deliver: (files: Upload[]) => Promise<T>): Promise<T> {
    const mentions = [...line.matchAll(/(?<!\S)@("[^"\n]+"|\S+?\.(?:png|jpe?g|gif|webp)\b)/gi)];
    const pictures = new Set(mentions.flatMap(([, word = ""]) => imageAt(word, this.folder()) ?? []));
    const { files, outputs } = this;
    const own = [...outputs.map(outputOf), ...files];
    [this.files, this.outputs] = [[], []];
    try {
      return await deliver([...own, ...(pictures.size > 0 ? await Promise.all([...pictures].map(readUpload)) : [])]);
    } catch (error) {
      this.files.unshift(...files);
      this.outputs.unshift(...outputs);
      throw error;
    }
  }
}
