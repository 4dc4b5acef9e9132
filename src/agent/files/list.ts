import * as z from "zod/mini";
import type { Tool } from "../ports";
import type { Folder, Located } from "./folder";
import { explainMissing } from "./look-alike";

const MAX_LISTED = 500;
const MAX_IGNORED_NAMED = 20;
const SUFFIX = { file: "", folder: "/", link: "@" };

const Arguments = z.object({ path: z.optional(z.string()), glob: z.optional(z.string()) });

export const listTool = (folder: Folder): Tool<z.infer<typeof Arguments>> => ({
  name: "list",
  description: "List a folder. With glob (such as *.ts), find files at any depth. Obeys .gitignore.",
  schema: Arguments,
  parallel: true,
  async plan({ path = ".", glob }) {
    const top = folder.locate(path);
    return {
      need: folder.needToRead(top),
      action: { kind: "read", text: glob ? `${glob} in ${top.name}` : top.name, target: top.real },
      inputs: [],
      check: "repeat",
      execute: async ({ signal }) => ({
        ok: true,
        text: await list(folder, top, glob, signal).catch(explainMissing(folder, top)),
      }),
    };
  },
});

async function list(folder: Folder, top: Located, glob: string | undefined, signal: AbortSignal): Promise<string> {
  const lines: string[] = [];
  const omitted: string[] = [];
  const onOmitted = (path: string, why: string) => {
    if (!glob && why !== "git" && omitted.length < MAX_IGNORED_NAMED) omitted.push(`${path} (${why})`);
  };
  const onElsewhere = (path: string, device: string) => {
    if (omitted.length < MAX_IGNORED_NAMED) omitted.push(`${path} (stayed on ${device})`);
  };
  for await (const { name, kind, absent } of folder.browse(top, {
    glob,
    signal,
    onOmitted,
    onElsewhere,
    depth: glob ? Infinity : 1,
  })) {
    if (lines.length === MAX_LISTED) {
      lines.push(`[Stopped at ${MAX_LISTED} entries. Give a narrower path or glob.]`);
      break;
    }
    lines.push(name + SUFFIX[kind] + (absent ? " (not on this device)" : ""));
  }
  if (omitted.length > 0) lines.push(`[Also: ${omitted.join(", ")}]`);
  return lines.join("\n") || (glob ? "Nothing matches." : "The folder is empty.");
}
