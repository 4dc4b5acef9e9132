/** Something for the user to decide: a title, a body that may scroll, and numbered choices. */
import { type Line, rule, span, styled, widthOf } from "../text";
import type { Words } from "../wording";

export interface Panel {
  id: string;
  title: string;
  body: Line[];
  /** Those of the body's lines that stay in view while the rest scrolls. */
  pinned?: Line[];
  /** None for a question. A choice that `instructs` takes the user's text first. */
  choices: { label: string; run(text?: string): unknown; instructs?: boolean }[];
  /** Takes a line that is entered while the panel is up, if that is more than input. */
  reply?(text: string): unknown;
  /** Set from when a choice is sent until the owner confirms it. */
  waiting?: string;
}

interface PanelState {
  /** Until a pick would count, the choices are faint. */
  isReady: boolean;
  chosen: number | undefined;
  scroll: number;
  words: Words;
}

/** The choices always stay in view. `hidden` is how far the body can scroll, and `page` how much of it shows. */
export function panelLines(
  panel: Panel,
  { isReady, chosen, scroll, words }: PanelState,
  width: number,
  height: number,
) {
  const head = rule(width, [span(panel.title, "warn")], "warn");
  const choices = choiceLines(panel, chosen, width).map((line) => (isReady ? line : styled(line, { style: "faint" })));
  const foot = panel.waiting ? [[span(` ${panel.waiting}`, "warn")]] : choices;
  let { body } = panel;
  const room = height - 1 - foot.length;
  if (body.length <= room) {
    const gap = body.length < room && foot.length > 0 ? [[]] : [];
    return { lines: [head, ...body, ...gap, ...foot], hidden: 0, page: body.length };
  }
  const pinned = (panel.pinned ?? []).slice(0, Math.max(0, room >> 1));
  if (pinned.length === panel.pinned?.length) body = body.filter((line) => !pinned.includes(line));
  const page = Math.max(1, room - 1 - pinned.length);
  const top = Math.min(scroll, body.length - page);
  const position = rule(width, [span(words.shown(top + 1, top + page, body.length), "warn")]);
  return {
    lines: [head, ...body.slice(top, top + page), position, ...pinned, ...foot],
    hidden: body.length - page,
    page,
  };
}

function choiceLines({ choices }: Panel, chosen: number | undefined, width: number): Line[] {
  const lines: Line[] = [];
  for (const [index, { label }] of choices.entries()) {
    const button =
      index === chosen
        ? [span(`▸${index + 1} ${label} `, "chosen")]
        : [span(` ${index + 1} `, "accent"), span(`${label} `, "bold")];
    const last = lines.at(-1);
    if (last && widthOf([...last, ...button]) < width) last.push(span(" "), ...button);
    else lines.push(button);
  }
  return lines;
}
