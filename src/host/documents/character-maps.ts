/** Adobe's CMaps, without which many Chinese, Japanese and Korean PDFs have no text. The build inlines this module's value. */
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const folder = join(dirname(Bun.resolveSync("pdfjs-dist/package.json", import.meta.dir)), "cmaps");

/** In base64, by file name. */
export const CHARACTER_MAPS: Record<string, string> = Object.fromEntries(
  readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "base64")]),
);
