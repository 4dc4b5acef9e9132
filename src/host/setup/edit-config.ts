/** Sets keys in the config file, and leaves the user's other lines and comments as they are. */
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Refusal } from "../../../sync/refusal";
import type { Boundary } from "../../task/boundary";
import { type Config, configText, parseConfig } from "../home/config";

export interface Setting {
  /** Unset: above the first table. */
  provider?: string;
  key: string;
  /** Unset: the key is taken out. */
  value?: string | Record<string, string>;
}

const isHeader = (line: string): boolean => /^\s*\[/.test(line);

const bare = (line: string): string => line.replace(/[\s"']|#.*/g, "");

const startOf = (lines: string[], header: string): number => lines.findIndex((line) => bare(line) === header) + 1;

function assignment(key: string, value: NonNullable<Setting["value"]>): string {
  if (typeof value === "string") return `${key} = ${JSON.stringify(value)}`;
  const pairs = Object.entries(value).map(([name, text]) => assignment(name, text));
  return `${key} = { ${pairs.join(", ")} }`;
}

function withSetting(lines: string[], { provider, key, value }: Setting): string[] {
  if (typeof value === "object" && startOf(lines, `[providers.${provider}.${key}]`) > 0)
    return Object.entries(value)
      .map(([name, text]) => ({ provider: `${provider}.${key}`, key: name, value: text }))
      .reduce(withSetting, lines);
  const added = value === undefined ? [] : [assignment(key, value)];
  const header = `[providers.${provider}]`;
  const start = provider ? startOf(lines, header) : 0;
  if (provider && start === 0) return [...lines, header, ...added, ""];
  const next = lines.findIndex((line, at) => at >= start && (isHeader(line) || line.split("=")[0]?.trim() === key));
  return next < 0 || isHeader(lines[next] ?? "")
    ? lines.toSpliced(start, 0, ...added)
    : lines.toSpliced(next, 1, ...added);
}

function verified(path: string, text: string, expected: Config, wanted: string): string {
  try {
    if (Bun.deepEquals(parseConfig(path, text), expected)) return text;
  } catch {
    // A table that is written inline cannot also have a header.
  }
  throw new Refusal(`baton cannot change ${path} as it is laid out. Set these there yourself: ${wanted}`);
}

/** The config's text with these settings. Refuses if its layout is one that this cannot safely change. */
export function amended(path: string, settings: Setting[]): string {
  const before = configText(path);
  const expected = parseConfig(path, before);
  const after = settings.reduce(withSetting, before.split(/\r?\n/)).join(before.includes("\r\n") ? "\r\n" : "\n");
  for (const { provider, key, value } of settings) {
    if (provider) expected.providers[provider] = { ...expected.providers[provider], [key]: value };
    else Object.assign(expected, { [key]: value });
  }
  const wanted = settings.flatMap(({ provider, key, value }) =>
    value ? assignment(provider ? `providers.${provider}.${key}` : key, value) : [],
  );
  return verified(path, after, expected, wanted.join(", "));
}

/** The config's text with these added to `allow`, for all folders or for one. */
export function withGrants(path: string, folder: string | undefined, grants: Boundary[]): string {
  const before = configText(path);
  const expected = parseConfig(path, before);
  const table = folder ? { allow: [], ...expected.folders[folder] } : expected;
  const added = grants.filter((grant) => !table.allow.includes(grant));
  if (added.length === 0) return before;
  table.allow = [...added, ...table.allow];
  if (folder) expected.folders[folder] = table;

  const items = added.map((grant) => JSON.stringify(grant)).join(", ");
  const lines = before.split(/\r?\n/);
  const header = `[folders.${JSON.stringify(folder)}]`;
  const start = folder ? startOf(lines, bare(header)) : 0;
  const next = lines.findIndex((line, at) => at >= start && (isHeader(line) || /^\s*allow\s*=/.test(line)));
  const old = lines[next] ?? "[";
  if (folder && start === 0) lines.push(header, `allow = [${items}]`, "");
  else if (isHeader(old)) lines.splice(start, 0, `allow = [${items}]`);
  else lines[next] = old.replace("[", () => `[${items}, `).replace(/, (\s*\]|$)/, (_, end) => end || ",");
  const after = lines.join(before.includes("\r\n") ? "\r\n" : "\n");
  return verified(path, after, expected, `${folder ? `${header} ` : ""}allow = [${items}]`);
}

/** In place, since the file may be a link into the user's dotfiles. */
export function writeConfig(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(path, text, { mode: 0o600, flush: true });
}
