/** The last row: where the work is done, by which model, in which mode and at what cost. */
import { homedir } from "node:os";
import { dollars, shortAmount } from "../../src/task/amount";
import type { Mode } from "../../src/task/policy/policy";
import type { Effort, Language } from "../../src/task/records";
import type { Usage } from "../../src/task/usage";
import { WORDING } from "../../src/task/wording";
import { clip, graphemes, joined, type Line, type Style, span, spread, widthOf, wrap } from "../text";
import { WORDS } from "../wording";

export interface FooterInfo {
  folder: string;
  /** The folder is on this device, so its branch can be read. */
  isHere: boolean;
  branch?: string;
  model?: string | null;
  effort?: Effort;
  mode?: Mode;
  usage?: Pick<Usage, "context" | "window" | "input" | "output" | "cost">;
}

const MODE_STYLE: Record<Mode, Style> = { safe: "good", ask: "accent", auto: "warn", plan: "keyword" };
const FULL_PERCENT = 80;
const MIN_PLACE_CELLS = 20;

const shortPath = (path: string): string =>
  `${path}/`.startsWith(`${homedir()}/`) ? `~${path.slice(homedir().length)}` : path;

/** A path loses its start, since its end says more. */
function tail(path: string, width: number): Line {
  const cells = graphemes(span(path).text);
  if (widthOf([span(path)]) <= width) return [span(path, "faint")];
  while (cells.length > 0 && widthOf([span(cells.join(""))]) >= width) cells.shift();
  return [span(`…${cells.join("")}`, "faint")];
}

/** More rows where one cannot hold it all. */
export function footerLines(
  { folder, branch, model, effort, mode, usage }: FooterInfo,
  language: Language,
  width: number,
): Line[] {
  const words = WORDS[language];
  const percent = usage ? Math.min(100, Math.round((100 * usage.context) / usage.window)) : 0;
  const figures = usage && [
    span(words.context(percent), percent >= FULL_PERCENT ? "warn" : "faint"),
    span(`↑${shortAmount(usage.input)} ↓${shortAmount(usage.output)}`, "faint"),
    ...(typeof usage.cost === "number" ? [span(dollars(usage.cost), "faint")] : []),
  ];
  const facts = (name: string | null | undefined) =>
    joined([
      ...(name ? [span(effort ? `${name} (${effort})` : name, "faint")] : []),
      ...(mode ? [span(words.mode(WORDING[language].mode[mode]), MODE_STYLE[mode])] : []),
      ...(figures ?? []),
    ]);
  const fits = (line: Line) => widthOf(line) + MIN_PLACE_CELLS < width;
  const right = fits(facts(model)) ? facts(model) : facts(model?.split("/").at(-1));
  const room = fits(right) ? width - widthOf(right) - 2 : width;
  const on = branch ? clip([span(` (${branch})`, "faint")], Math.max(room >> 1, room - widthOf([span(folder)]))) : [];
  const left = [...tail(shortPath(folder), room - widthOf(on)), ...on];
  return fits(right) ? [spread(left, right, width)] : [left, ...wrap(right, width).slice(0, 2)];
}
