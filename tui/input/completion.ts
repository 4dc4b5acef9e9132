/** What the menu offers for the text before the caret: commands after `/`, files after `@`. */
import { messageOf } from "../../sync/refusal";
import { commandsOn } from "../commands";
import type { Stage } from "../pages/page";
import { DOES } from "../wording/commands";
import type { Option } from "./menu";

const MAX_WORD_CHARS = 300;

export class Completion {
  /** Made anew for each mention, so that it has the files that there are now. */
  private files: { find?: (text: string) => string[] } | undefined;

  constructor(private readonly stage: Stage) {}

  options(): Option[] {
    const { before, text } = this.stage.composer.editor;
    const mention = /(?<!\S)@(\S*)$/.exec(before.slice(-MAX_WORD_CHARS))?.[1];
    if (mention !== undefined) return this.mentions(mention);
    this.files = undefined;
    const [line, word = "", rest] = (before === text && /^\/([a-z-]*)(?: (\S*))?$/.exec(text)) || [];
    return line === undefined ? [] : rest === undefined ? this.commands(word) : this.values(word, rest);
  }

  private commands(word: string): Option[] {
    const { composer, base, language } = this.stage;
    const rank = (name: string) => (name === word ? 0 : name.startsWith(word) ? 1 : 2);
    return commandsOn(base.name)
      .filter(({ name }) => name.includes(word))
      .sort((a, b) => rank(a.name) - rank(b.name))
      .map(({ name, takes = "" }) => ({
        label: `/${name} ${takes}`.trim(),
        note: DOES[name][language],
        pick(isFinal) {
          const isWhole = isFinal && (takes === "" || takes.startsWith("["));
          composer.editor.set(isWhole ? `/${name}` : `/${name} `);
          if (isWhole) composer.submit();
        },
      }));
  }

  private values(word: string, rest: string): Option[] {
    const { stage } = this;
    const values =
      commandsOn(stage.base.name)
        .find(({ name }) => name === word)
        ?.values?.(stage) ?? [];
    return values
      .filter((value) => value.startsWith(rest))
      .map((value) => ({
        label: value,
        pick(isFinal) {
          stage.composer.editor.insert(value, rest.length);
          if (isFinal) stage.composer.submit();
        },
      }));
  }

  private mentions(typed: string): Option[] {
    const { stage } = this;
    const { composer } = stage;
    if (!this.files) {
      const files: Completion["files"] = {};
      this.files = files;
      import("./files")
        .then(async ({ fileFinder }) => {
          files.find = await fileFinder(composer.folder);
          composer.refresh();
        })
        .catch((error) => stage.tell(messageOf(error), "bad"));
    }
    return (this.files.find?.(typed) ?? []).map((path) => ({
      label: path,
      pick(isFinal) {
        if (isFinal && path === typed) return composer.submit();
        const word = /\s/.test(path) ? `"${path}" ` : path.endsWith("/") ? path : `${path} `;
        composer.editor.insert(word, typed.length);
      },
    }));
  }
}
