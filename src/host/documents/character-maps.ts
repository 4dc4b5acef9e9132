/** A macro: the build puts its result in the binary. */
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Adobe's CMaps in base64, by file name. Many Chinese, Japanese and Korean PDFs have no text without them. */
export function characterMaps(): Record<string, string> {
  const folder = join(dirname(Bun.resolveSync("pdfjs-dist/package.json", import.meta.dir)), "cmaps");
  return Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "base64")]));
}
