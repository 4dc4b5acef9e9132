/** The YAML between two `---` lines at the top of a skill, a command or a rule. */
import { FAILSAFE_SCHEMA, load } from "js-yaml";
import * as z from "zod/mini";

const BLOCK = /^\s*---[ \t]*\n(?:(.*?)\n)??---[ \t]*(?:\n|$)/s;
/** One line that YAML would take as it is, or not at all. */
const PLAIN = /^\p{L}[^\n#]*$/u;
const Entry = z.record(z.string(), z.union([z.string(), z.array(z.string())]));

/**
 * Other agents take what is not valid YAML, such as `argument-hint: [a] [b]` or a description with a colon in it. So
 * each key is parsed on its own, and one that fails is taken as the text that follows it.
 */
function valueIn(entry: string): string | string[] {
  const raw = entry.slice(entry.indexOf(":") + 1).trim();
  if (PLAIN.test(raw)) return raw;
  try {
    return Object.values(Entry.parse(load(entry, { schema: FAILSAFE_SCHEMA })))[0] ?? raw;
  } catch {
    return raw.startsWith("- ") ? raw.split("\n").map((item) => item.replace(/^\s*- +/, "").trim()) : raw;
  }
}

export class FrontMatter {
  /** The text below it. */
  readonly body: string;
  private readonly entries: string[];

  /** `text` has LF line ends. */
  constructor(text: string) {
    const [block = "", yaml = ""] = BLOCK.exec(text) ?? [];
    this.body = text.slice(block.length).trim();
    this.entries = yaml.split(/\n(?=[\w-]+ *:)/);
  }

  /** A list comes back in brackets, since `[file]` is more often meant as text. */
  text(key: string): string | undefined {
    const value = this.value(key);
    return (Array.isArray(value) ? `[${value.join(", ")}]` : value?.trim()) || undefined;
  }

  /** A YAML list, or a text split at `separator`. */
  list(key: string, separator: RegExp): string[] {
    const value = this.value(key) ?? [];
    return (Array.isArray(value) ? value : value.split(separator)).map((item) => item.trim()).filter(Boolean);
  }

  flag(key: string): boolean | undefined {
    const text = this.text(key);
    return text === undefined ? undefined : /^(true|yes|on|1)$/i.test(text);
  }

  private value(key: string): string | string[] | undefined {
    const entry = this.entries.find((each) => each.split(":", 1)[0]?.trim() === key);
    return entry && valueIn(entry);
  }
}
