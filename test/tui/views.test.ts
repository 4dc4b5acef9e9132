import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { type Edit, Editor } from "../../tui/input/editor";
import { ChoiceGuard } from "../../tui/pages/choice-guard";
import { parseHandoff } from "../../tui/screens/handoff-options";
import { KeyDecoder } from "../../tui/terminal/key-decoder";
import { clip, type Line, span, widthOf, wrap } from "../../tui/text";
import { type Blocks, Viewport } from "../../tui/viewport";
import { diffLines, hunksOf } from "../../tui/views/diff";
import { footerLines } from "../../tui/views/footer";
import { GrowingMarkdown, markdownLines } from "../../tui/views/markdown";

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
    expect(textOf(lines)).toEqual(["Done: see a.ts and src/**/x/**", "", "───", "**kw** `x`", "───"]);
  });
});

describe("Markdown", () => {
  const reply = [
    "# Plan",
    'A [link](https://a.test), <b>tags</b> &#27;[2J, __init__ and **"굵게"**는.',
    "1. one\n   - [x] inner\n2. two",
    "> quoted",
    "```py\ndef f():\n\n    return 'x'\n```",
    "| 이름 | n |\n|---|--:|\n| a | 100 |",
    "The end.",
  ].join("\n\n");

  test("has lists, quotes, code and tables, and shows tags and addresses as text", () => {
    expect(textOf(markdownLines(reply, 70)).filter(Boolean)).toEqual([
      "Plan",
      'A link (https://a.test), <b>tags</b> , __init__ and "굵게"는.',
      ...["1. one", "   • [x] inner", "2. two", "▎ quoted", "─── py", "def f():", "    return 'x'", "───"],
      ...["┌──────┬─────┐", "│ 이름 │   n │", "├──────┼─────┤", "│ a    │ 100 │", "└──────┴─────┘", "The end."],
    ]);
    expect(markdownLines(reply, 70).flat()).toContainEqual({ text: "def", style: "keyword" });
  });

  test("ends the same however it streams in, and fits any width", () => {
    const property = fc.property(fc.integer({ min: 1, max: 30 }), fc.integer({ min: 8, max: 60 }), (size, width) => {
      const growing = new GrowingMarkdown();
      for (let at = 0; at < reply.length; at += size) {
        growing.add(reply.slice(at, at + size));
        expect(Math.max(0, ...growing.lines(width).map(widthOf))).toBeLessThanOrEqual(width);
      }
      expect(textOf(growing.lines(width))).toEqual(textOf(markdownLines(reply, width)));
    });
    fc.assert(property, { seed: 1, numRuns: 20 });
  });
});

test("a diff numbers its lines, and a change that looks like a header is still a change", () => {
  const hunks = hunksOf("--- a.sql\n+++ a.sql\n@@ -9,2 +9,2 @@\n keep\n--- old\n+++ \u202enew\n");
  const lines = textOf(diffLines(hunks, "a.sql", 40)).map((line) => line.trimEnd());
  expect(lines).toEqual([" 9 │  keep", "10 │ --- old", "10 │ +++ <U+202E>new"]);
});

test("the footer gives up the start of a path before any other fact", () => {
  const usage = { context: 50_000, window: 200_000, input: 1_200_000, output: 3400 };
  const footing = { folder: "/a/long/way/down/to/app", branch: "main", model: "anthropic/claude-opus-5-6", usage };
  expect(textOf(footerLines({ ...footing, mode: "auto" }, "en", 80))).toEqual([
    "…g/way/down/to/app (main)  claude-opus-5-6 · auto mode · 25% context · ↑1.2M ↓3k",
  ]);
  expect(footerLines(footing, "ko", 50)).toHaveLength(2);
  const priced = { ...footing, usage: { ...usage, cost: 12.3 } };
  expect(textOf(footerLines(priced, "en", 44)).at(-1)).toEndWith("$12.30");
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

  test("are told from the terminal's reports, and read in the forms that terminals give them", () => {
    const sent =
      "\x1b]11;rgb:ff/ff/ff\x1b\\\x1b[<64;1;2M\x1b[I\x1b[12618::99;5u\x1b[27;2;63~\x1b[57414u\x1b\x1b[D\x1b한";
    const decoder = new KeyDecoder();
    const keys = [...sent].flatMap((character) => decoder.push(character));
    const told = keys.map(({ name, text, report }) => text ?? report ?? name);
    expect(told).toEqual(["rgb:ff/ff/ff", "wheelup", "focus", "ctrl+c", "?", "enter", "alt+left", "escape", "한"]);
  });

  test("include Escape only once nothing has followed it", () => {
    const decoder = new KeyDecoder();
    expect(decoder.push("\x1b")).toEqual([]);
    expect(decoder.settle()).toEqual([{ name: "escape" }]);
  });
});

describe("the editor", () => {
  const edited = (text: string, ...edits: (Edit | number)[]) => {
    const editor = new Editor();
    editor.insert(text);
    for (const edit of edits) typeof edit === "number" ? editor.moveRow(edit) : editor.apply(edit);
    editor.insert("|");
    return editor.text;
  };

  test("moves and deletes by character, word and line", () => {
    expect(edited("a👩‍👩‍👧한", "left", "backspace")).toBe("a|한");
    expect(edited("one two  ", "deleteWord")).toBe("one |");
    expect(edited("one two", "home", "wordRight", "deleteToEnd")).toBe("one|");
    expect(edited("one\r\ntw", -1)).toBe("on|e\ntw");
    expect(edited("one\nt", -1, "end", 1)).toBe("one\nt|");
    expect(edited("", "left", "backspace", "deleteWord", -1)).toBe("|");
  });

  test("finds words in paths and in scripts that have no spaces", () => {
    expect(edited("src/app.ts", "wordLeft", "wordLeft")).toBe("src/|app.ts");
    expect(edited("東京へ行くテスト", "wordLeft")).toBe("東京へ行く|テスト");
    expect(edited("한글 단어".normalize("NFD"), "wordLeft", "deleteNextWord").normalize()).toBe("한글 |");
  });

  test("puts back what was cut, and undoes", () => {
    expect(edited("one two", "deleteWord", "home", "yank")).toBe("two|one ");
    expect(edited("one two", "deleteToStart", "undo")).toBe("one two|");
  });

  test("wraps between words, and moves by the rows that it draws", () => {
    const editor = new Editor();
    editor.insert("some words that 한글 wrap");
    expect(textOf(editor.view(span("> "), 20, 5).lines)).toEqual(["> some words that ", "  한글 wrap"]);
    expect([editor.moveRow(-1), editor.before, editor.moveRow(-1)]).toEqual([true, "some word", false]);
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
    const viewport = new Viewport(() => blocksOf(100_000, made));
    viewport.lines(20);
    viewport.scroll(-20);
    expect(viewport.lines(20)).toHaveLength(20);
    expect(made.size).toBeLessThan(50);
  });

  test("scrolls as a flat list would, and stops at both ends", () => {
    const flat = textOf(new Viewport(() => blocksOf(30)).lines(1000));
    const property = fc.property(fc.array(fc.integer({ min: -12, max: 9 })), (moves) => {
      const viewport = new Viewport(() => blocksOf(30));
      let end = flat.length;
      viewport.lines(5);
      for (const by of moves) {
        viewport.scroll(by);
        end = Math.max(5, Math.min(flat.length, end + by));
        expect(textOf(viewport.lines(5))).toEqual(flat.slice(end - 5, end));
        expect(viewport.hasMore).toBe(end < flat.length);
      }
    });
    fc.assert(property, { seed: 1 });
  });

  test("finds each match in turn, and goes round", () => {
    const viewport = new Viewport(() => blocksOf(30));
    const found = () => `${viewport.search?.found?.block}.${viewport.search?.found?.line}`;
    expect([viewport.find("9."), found()]).toEqual([true, "29.1"]);
    const others = [-1, -1, -1, 1].map((direction) => viewport.findNext(direction) && found());
    expect(others).toEqual(["29.0", "19.0", "29.1", "19.0"]);
    expect(viewport.find("(")).toBe(false);
  });
});

test("a pick counts only on a panel that has been in view, and never carries over to the next", () => {
  const chooser = new ChoiceGuard();
  chooser.show("first", 0);
  expect(chooser.pick(0, 100)).toBe(false);
  expect(chooser.pick(0, 1000)).toBe(true);
  chooser.show("second", 1100);
  expect(chooser.chosen).toBeUndefined();
  expect(chooser.pick(0, 1200)).toBe(false);
  chooser.typed(5000);
  expect(chooser.pick(0, 5100)).toBe(false);
});

test("/handoff takes the options that a declined handoff names", () => {
  expect(parseHandoff("/handoff desk ~/my app --anyway --exclude '/big data' --exclude /b --conflicts take")).toEqual({
    device: "desk",
    dir: "~/my app",
    anyway: true,
    exclude: ["/big data", "/b"],
    conflicts: "take",
  });
  expect(() => parseHandoff("/handoff desk --force")).toThrow("/handoff takes");
});
