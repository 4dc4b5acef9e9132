import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { Chooser } from "../tui/chooser";
import { type Edit, Editor } from "../tui/editor";
import { handoffOf } from "../tui/handoff-line";
import { KeyDecoder } from "../tui/keys";
import { clip, type Line, span, widthOf, wrap } from "../tui/text";
import { markdownLines } from "../tui/views/markdown";
import { type Anchor, type Blocks, scrolled, windowOn } from "../tui/views/window";

const textOf = (lines: Line[]) => lines.map((line) => line.map(({ text }) => text).join(""));

describe("text", () => {
  test("wraps and clips within the width, in any script, and loses nothing", () => {
    const text = fc.array(fc.constantFrom("a", " ", "한", "字", "👩‍👩‍👧", "é")).map((parts) => parts.join(""));
    const property = fc.property(text, fc.integer({ min: 4, max: 20 }), (words, width) => {
      const exact = wrap([span(words)], width, { exact: true });
      const lines = [...exact, ...wrap([span(words)], width), clip([span(words)], width)];
      expect(Math.max(...lines.map(widthOf))).toBeLessThanOrEqual(width);
      expect(textOf(exact).join("")).toBe(words);
    });
    fc.assert(property, { seed: 1 });
  });

  test("holds no escape sequence, and no decomposed Hangul", () => {
    expect(span(`\x1b[31mred\x1b]52;c;aGk=\x07\x1bc ${"한".normalize("NFD")}`).text).toBe("red<U+001B>c 한");
  });

  test("in a reply keeps globs and code as written", () => {
    const lines = markdownLines("**Done**: see `a.ts` and src/**/x/**\n```\n**kw** `x`\n```", 80);
    expect(textOf(lines)).toEqual(["Done: see a.ts and src/**/x/**", "```", "**kw** `x`", "```"]);
  });
});

describe("keys", () => {
  const typed = "a한\x1b[D\x1bOA\x1b[13;2u\x1b[27;2;13~\x1b\r\x1b[1;5C\x03\x1b[200~one\rtwo\x1b[A\x1b[201~\r";
  const names = "a한 left up shift+enter shift+enter alt+enter ctrl+right ctrl+c one\rtwo\x1b[A enter";

  test("are the same wherever the bytes are split", () => {
    for (let cut = 2; cut < typed.length; cut++) {
      const decoder = new KeyDecoder();
      const keys = [...decoder.push(typed.slice(0, cut)), ...decoder.push(typed.slice(cut))];
      expect(keys.map(({ name, text }) => text ?? name).join(" ")).toBe(names);
    }
  });

  test("include Escape only once nothing has followed it", () => {
    const decoder = new KeyDecoder();
    expect(decoder.push("\x1b")).toEqual([]);
    expect(decoder.settle()).toEqual([{ name: "escape" }]);
  });
});

describe("the editor", () => {
  const edited = (text: string, ...edits: Edit[]) => {
    const editor = new Editor();
    editor.insert(text);
    for (const edit of edits) editor.apply(edit);
    editor.insert("|");
    return editor.text;
  };

  test("moves and deletes by character, word and line", () => {
    expect(edited("a👩‍👩‍👧한", "left", "backspace")).toBe("a|한");
    expect(edited("one two  ", "deleteWord")).toBe("one |");
    expect(edited("one two", "home", "wordRight", "deleteToEnd")).toBe("one|");
    expect(edited("one\r\ntw", "lineUp")).toBe("on|e\ntw");
    expect(edited("one\nt", "lineUp", "end", "lineDown")).toBe("one\nt|");
    expect(edited("", "left", "backspace", "deleteWord", "lineUp", "older")).toBe("|");
  });

  test("recalls earlier lines without losing the draft", () => {
    const editor = new Editor();
    editor.insert("first");
    editor.take();
    editor.insert("draft");
    editor.apply("older");
    expect(editor.text).toBe("first");
    editor.apply("newer");
    expect(editor.text).toBe("draft");
  });

  test("keeps the caret's row in view, and counts wide characters twice", () => {
    const editor = new Editor();
    editor.insert(`${"line\n".repeat(100_000)}한글x`);
    editor.apply("left");
    const { lines, row, column } = editor.view(span("> "), 20, 2);
    expect([textOf(lines), row, column]).toEqual([["… line", "  한글x"], 1, 6]);
  });
});

describe("the window", () => {
  const blocksOf = (count: number, made = new Set<number>()): Blocks => ({
    count,
    at(index) {
      made.add(index);
      return Array.from({ length: index % 3 }, (_, line) => [span(`${index}.${line}`)]);
    },
  });

  test("makes only the blocks that it shows", () => {
    const made = new Set<number>();
    const blocks = blocksOf(100_000, made);
    expect(windowOn(blocks, 20, scrolled(blocks, 20, -20))).toHaveLength(20);
    expect(made.size).toBeLessThan(50);
  });

  test("scrolls as a flat list would, and stops at both ends", () => {
    const blocks = blocksOf(30);
    const flat = textOf(windowOn(blocks, 1000));
    const property = fc.property(fc.array(fc.integer({ min: -12, max: 9 })), (moves) => {
      let anchor: Anchor | undefined;
      let end = flat.length;
      for (const by of moves) {
        anchor = scrolled(blocks, 5, by, anchor);
        end = Math.max(5, Math.min(flat.length, end + by));
        expect(textOf(windowOn(blocks, 5, anchor))).toEqual(flat.slice(end - 5, end));
        expect(anchor === undefined).toBe(end === flat.length);
      }
    });
    fc.assert(property, { seed: 1 });
  });
});

test("a pick counts only on a panel that has been in view, and never carries over to the next", () => {
  const chooser = new Chooser();
  chooser.show("first", 0);
  expect(chooser.pick(0, 100)).toBe(false);
  expect(chooser.pick(0, 1000)).toBe(true);
  chooser.show("second", 1100);
  expect(chooser.chosen).toBeUndefined();
  expect(chooser.pick(0, 1200)).toBe(false);
});

test("/handoff takes the options that a declined handoff names", () => {
  expect(handoffOf("/handoff desk ~/my app --anyway --exclude '/big data' --exclude /b --conflicts take")).toEqual({
    device: "desk",
    dir: "~/my app",
    anyway: true,
    exclude: ["/big data", "/b"],
    conflicts: "take",
  });
  expect(() => handoffOf("/handoff desk --force")).toThrow("/handoff takes");
});
