/** The screen before a handoff, at a terminal. */
import { Refusal } from "../../sync/refusal";
import type { Returned } from "../client/connection";
import type { Boundary } from "../task/boundary";
import { plain } from "../task/plain";
import { HANDOFF_PREVIEW_WORDING } from "../task/wording/handoff-preview";
import { nextKey } from "./keypress";
import { print } from "./print";

type Screen = Returned<"previewHandoff">;

/** One for each digit. */
const MAX_CHOICES = 9;

export function screenText(
  { from, to, language, lines, choices }: Screen,
  chosen: Set<Boundary>,
  isNumbered = false,
): string {
  const rows = choices
    .slice(0, isNumbered ? MAX_CHOICES : undefined)
    .map(
      ({ boundary, label }, at) =>
        `  ${isNumbered ? `${at + 1} ` : ""}[${chosen.has(boundary) ? "x" : " "}] ${boundary}: ${label}`,
    );
  const choose = rows.length > 0 ? ["", HANDOFF_PREVIEW_WORDING[language].choose(to), ...rows] : [];
  return plain([`${from} → ${to}`, ...lines.map(({ text }) => text), ...choose].join("\n"));
}

/** Returns the grants that the user has chosen, or throws if they cancel. */
export async function chooseGrants(screen: Screen, typed: Boundary[] = []): Promise<Boundary[]> {
  const words = HANDOFF_PREVIEW_WORDING[screen.language];
  const chosen = new Set(typed);
  print(`${screenText(screen, chosen, true)}\n\n${words.keys}`);
  for (;;) {
    const keys = await nextKey(plain(`${words.allowed([...chosen].join(", "))} `), "\r\x1b[K");
    if (/^[\r\ny]$/.test(keys)) break;
    if (["\x1b", "\x04", "n", "q"].includes(keys)) throw new Refusal(words.cancelled);
    for (const digit of /^[1-9]+$/.test(keys) ? keys : "") {
      const boundary = screen.choices[Number(digit) - 1]?.boundary;
      if (boundary && !chosen.delete(boundary)) chosen.add(boundary);
    }
  }
  return [...chosen];
}
