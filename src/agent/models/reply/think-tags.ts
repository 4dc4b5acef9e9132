/** Separates the reasoning of a model whose server leaves it in the text, between <think> and </think>. */

const OPEN = "<think>";
const CLOSE = "</think>";

export interface Split {
  reasoning: string;
  text: string;
}

/** The length of the longest end of `text` that is a start of `tag`. */
function partialTag(text: string, tag: string): number {
  let length = Math.min(tag.length - 1, text.length);
  while (length > 0 && !text.endsWith(tag.slice(0, length))) length--;
  return length;
}

/** For a stream. Only a tag at the very start opens reasoning, so an answer may speak of such tags. */
export class ThinkTags {
  private state: "start" | "inside" | "after" | "text" = "start";
  private held = "";

  push(delta: string): Split {
    if (this.state === "text") return { reasoning: "", text: delta };
    let rest = this.held + delta;
    let reasoning = "";
    this.held = "";
    if (this.state === "start") {
      const start = rest.trimStart();
      if (start.startsWith(OPEN)) [this.state, rest] = ["inside", start.slice(OPEN.length)];
      else if (OPEN.startsWith(start)) [this.held, rest] = [rest, ""];
      else this.state = "text";
    }
    if (this.state === "inside") {
      const end = rest.indexOf(CLOSE);
      reasoning = rest.slice(0, end < 0 ? rest.length - partialTag(rest, CLOSE) : end);
      if (end < 0) [this.held, rest] = [rest.slice(reasoning.length), ""];
      else [this.state, rest] = ["after", rest.slice(end + CLOSE.length)];
    }
    if (this.state === "after") {
      rest = rest.trimStart();
      if (rest) this.state = "text";
    }
    return { reasoning, text: rest };
  }
}

/** For a whole text. Where the chat template has opened the tag, the closing one stands on a line of its own. */
export function splitThinking(whole: string): Split {
  const tagged =
    whole.match(/^\s*<think>(.*?)(?:<\/think>\s*(.*))?$/s) ??
    (whole.includes(OPEN) ? null : whole.match(/^(.*?)\n<\/think>\n\s*(.*)$/s));
  return tagged ? { reasoning: tagged[1]?.trim() ?? "", text: tagged[2] ?? "" } : { reasoning: "", text: whole };
}
