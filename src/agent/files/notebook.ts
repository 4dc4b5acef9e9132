/** Jupyter notebooks: shown as their cells, and edited in a cell's source with the rest of the JSON left as it is. */
import * as z from "zod/mini";
import { terminalText } from "../../task/terminal-text";
import { BOM, counted } from "./content";

const MAX_OUTPUT_CHARS = 3000;
const DATA_URL = /(data:[\w/+.-]+;base64,)[\w+/=]{200,}/g;
const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
const SOURCE = new RegExp(String.raw`(?<!\\)("source"\s*:\s*)(${STRING}|\[\s*(?:${STRING}\s*,?\s*)*\])`, "g");

const Text = z.pipe(
  z.union([z.string(), z.array(z.string())]),
  z.transform((text) => [text].flat().join("")),
);
const Output = z.object({
  text: z.optional(Text),
  traceback: z.optional(z.array(z.string())),
  data: z._default(z.record(z.string(), z.unknown()), {}),
});
const Notebook = z.object({
  cells: z.array(z.object({ cell_type: z.string(), source: Text, outputs: z._default(z.array(Output), []) })),
});
export type Notebook = z.infer<typeof Notebook>;

/** Undefined for what is no notebook, such as one with a merge conflict. That is read and edited as plain text. */
export function notebookOf(json: string): Notebook | undefined {
  try {
    return Notebook.safeParse(JSON.parse(json.startsWith(BOM) ? json.slice(1) : json)).data;
  } catch {
    return undefined;
  }
}

export function notebookText({ cells }: Notebook, mask: (text: string) => string): string {
  const shown = cells.flatMap(({ cell_type, source, outputs }, index) => [
    `[Cell ${index + 1}: ${cell_type}]`,
    source.replace(DATA_URL, "$1[left out]"),
    ...(outputs.length > 0 ? ["[Output]", shortened(mask(terminalText(outputs.map(outputText).join(""))))] : []),
  ]);
  return shown.length > 0 ? `${shown.join("\n")}\n` : "[The notebook has no cells.]";
}

function outputText({ text, traceback, data }: z.infer<typeof Output>): string {
  if (text !== undefined) return text;
  if (traceback) return `${traceback.join("\n")}\n`;
  const readable = ["text/markdown", "text/plain"].find((type) => type in data);
  const others = Object.keys(data).filter((type) => type !== readable && type !== "text/plain");
  const lines = [
    readable && Text.safeParse(data[readable]).data,
    others.length > 0 && `[${others.join(", ")} left out]`,
  ];
  return `${lines.filter(Boolean).join("\n")}\n`;
}

function shortened(output: string): string {
  const [text, half] = [output.trimEnd(), MAX_OUTPUT_CHARS / 2];
  if (text.length <= MAX_OUTPUT_CHARS) return text;
  const gap = `[${counted(text.length - MAX_OUTPUT_CHARS, "character")} left out]`;
  return `${text.slice(0, half)}\n${gap}\n${text.slice(-half)}`.toWellFormed();
}

/** The JSON with `sources` as its cells' sources, each changed one in the layout that it had. */
export function withSources(json: string, { cells }: Notebook, sources: string[]): string {
  let next = 0;
  return json.replace(SOURCE, (whole, key: string, value: string, at: number) => {
    const old = Text.parse(JSON.parse(value));
    // Metadata can have a key of this name too.
    if (old !== cells[next]?.source) return whole;
    const source = sources[next++] ?? old;
    if (source === old) return whole;
    if (!value.startsWith("[")) return key + JSON.stringify(source);
    const lines = (source.match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => JSON.stringify(line));
    const [keyIndent = ""] = /\r?\n[ \t]*$/.exec(json.slice(Math.max(0, at - 40), at)) ?? [];
    const indent = /^\[(\s*)"/.exec(value)?.[1] ?? (keyIndent && `${keyIndent} `);
    return lines.length > 0 ? `${key}[${indent}${lines.join(`,${indent}`)}${indent && keyIndent}]` : `${key}[]`;
  });
}
