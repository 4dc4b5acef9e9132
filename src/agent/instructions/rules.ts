/** A file of `.claude/rules`. Loaded only if there is one, and with it the YAML and glob parsers. */
import picomatch from "picomatch/posix";
import { FrontMatter } from "./front-matter";

/** A comma separates patterns unless it is in braces. */
const COMMA = /,(?![^{}]*\})/;
const MAX_PATTERN_CHARS = 500;

/** `matches` is unset for a rule that always holds. It takes a path from the folder that holds `.claude`. */
export function ruleIn(text: string): { body: string; matches?(path: string): boolean } {
  const matter = new FrontMatter(text);
  const patterns = matter.list("paths", COMMA).map((pattern) => pattern.replace(/^["']|["']$/g, ""));
  if (patterns.length === 0 || patterns.includes("**")) return { body: matter.body };
  const usable = patterns
    .map((pattern) => pattern.replace(/^\.?\//, "").replace(/\/$/, "/**"))
    .filter((pattern) => pattern !== "" && pattern.length <= MAX_PATTERN_CHARS);
  return { body: matter.body, matches: picomatch(usable, { dot: true, noextglob: true, nonegate: true }) };
}
