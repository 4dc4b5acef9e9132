/** The files in which Claude Code and Codex keep MCP servers and allow-lists. */
import { join } from "node:path";
import { parse, TomlError } from "smol-toml";
import * as z from "zod/mini";
import { messageOf } from "../../../sync/refusal";
import { fileText } from "../../../sync/text-encoding";
import type { Scope } from "../../agent/instructions/instructions";
import { filesUnder, projectFoldersOf, realFileOf, shownPath, startOf, wholeText } from "../extensions/files";
import { settingsFilesOf } from "../extensions/settings";
import type { ToolContext } from "../home/tool-context";
import { userFoldersOf } from "../home/user-folders";
import { tryRealpath } from "../os/fs";

/** `~/.claude.json` also holds each project's history of prompts. */
const MAX_FILE_BYTES = 256 * 1024 * 1024;

const Table = z.record(z.string(), z.unknown());
export type Table = z.infer<typeof Table>;
export const tableOf = (value: unknown): Table => Table.safeParse(value).data ?? {};
export const wordsOf = (value: unknown): string[] =>
  Array.isArray(value) ? value.filter((one) => typeof one === "string") : [];

export interface Source {
  of: "claude" | "codex";
  shown: string;
  /** A project's file came with the repository, so anyone may have written it. */
  scope: Scope;
  /** Set if it holds only for this folder. */
  folder?: string;
  values: Table;
}

/** Each rule of Codex's that allows a command, as Claude Code would write it. */
function codexRules(context: ToolContext, folder: string): string[] {
  return filesUnder(folder).flatMap((name) => {
    const real = name.endsWith(".rules") && realFileOf(context, "user", join(folder, name));
    const rules = real
      ? wholeText(real)
          .split(/^\s*prefix_rule\(/m)
          .slice(1)
      : [];
    return rules.flatMap((rule) => {
      const words = /pattern\s*=\s*\[(.*?)\]/s.exec(rule)?.[1]?.match(/[^\s"',[]+/g) ?? [];
      return /decision\s*=\s*["'](?!allow)/.test(rule) ? [] : `Bash(${words.join(" ")} *)`;
    });
  });
}

export function sourcesOf(context: ToolContext): { sources: Source[]; faults: string[] } {
  const { user, codex } = userFoldersOf(context);
  const faults: string[] = [];
  function read(of: Source["of"], scope: Scope, path: string, folder?: string): Source[] {
    const real = realFileOf(context, scope, path);
    const shown = shownPath(context, scope, path);
    if (!real) return [];
    try {
      const text = fileText(startOf(real, MAX_FILE_BYTES)?.bytes ?? new Uint8Array());
      return [
        {
          of,
          shown,
          scope,
          folder,
          values: tableOf(of === "codex" ? parse(text) : Bun.JSONC.parse(text.trim() || "{}")),
        },
      ];
    } catch (error) {
      // A TOML error quotes the line, which may hold a key.
      faults.push(`${shown} cannot be read (${error instanceof TomlError ? `line ${error.line}` : messageOf(error)}).`);
      return [];
    }
  }
  const claude = read("claude", "user", join(context.variables.CLAUDE_CONFIG_DIR || user, ".claude.json"));
  const projects = claude.flatMap((source) =>
    Object.entries(tableOf(source.values.projects)).flatMap(([path, values]) => {
      const folder = path.startsWith("/") && tryRealpath(path);
      const own = tableOf(values);
      return folder ? { ...source, folder, values: { ...own, permissions: { allow: own.allowedTools } } } : [];
    }),
  );
  const settings = settingsFilesOf(context).map(
    ({ project, ...file }): Source => ({ ...file, of: "claude", folder: project }),
  );
  const rules = { permissions: { allow: codexRules(context, join(codex, "rules")) } };
  const here = projectFoldersOf(context.workspace).flatMap((top) => [
    ...read("claude", "project", join(top, ".mcp.json"), top),
    ...(join(top, ".codex") === codex ? [] : read("codex", "project", join(top, ".codex/config.toml"), top)),
  ]);
  const ofCodex: Source[] = [
    ...read("codex", "user", join(codex, "config.toml")),
    { of: "codex", scope: "user", shown: shownPath(context, "user", join(codex, "rules")), values: rules },
  ];
  return { sources: [...claude, ...ofCodex, ...projects, ...settings, ...here], faults };
}
