/** What the menu offers for the text before the caret: commands after `/`, files after `@`. */
import { type ListedModel, modelNote, modelsMatching } from "../../src/task/messages/model-list";
import { messageOf } from "../../sync/refusal";
import type { Services } from "../services";
import type { Editor } from "./editor";
import type { Option } from "./menu";

const MAX_WORD_CHARS = 300;

export interface OfferedCommand {
  name: string;
  /** Its argument, in brackets if that may be left out. */
  takes?: string;
  /** Choosing it leaves room for arguments, whatever brackets `takes` has. */
  awaitsText?: boolean;
  description: string;
  /** What to offer after the name. */
  values(): readonly string[];
  /** In place of `values`, for a command that takes a model. */
  models?(): Promise<ListedModel[]>;
}

/** The part of the composer that a chosen option acts on. */
interface InputLine {
  readonly editor: Editor;
  readonly folder: string;
  submit(): void;
  refresh(): void;
}

export class Completion {
  /** Rebuilt for each mention, so that it lists the present files. */
  private files: { find?: (text: string) => string[] } | undefined;
  /** Fetched again for each command that is typed. */
  private models: { list: ListedModel[] } | undefined;

  constructor(
    private readonly ui: Services & { commands(): OfferedCommand[] },
    private readonly composer: InputLine,
  ) {}

  options(): Option[] {
    const { before, text } = this.composer.editor;
    const mention = /(?<!\S)@(\S*)$/.exec(before.slice(-MAX_WORD_CHARS))?.[1];
    if (mention !== undefined) return this.mentions(mention);
    this.files = undefined;
    const [line, word = "", rest] = (before === text && /^\/([^\s/]*)(?: (\S*))?$/.exec(text)) || [];
    if (rest === undefined) this.models = undefined;
    return line === undefined ? [] : rest === undefined ? this.commands(word) : this.values(word, rest);
  }

  private commands(word: string): Option[] {
    const { composer } = this;
    const rank = (name: string) => (name === word ? 0 : name.startsWith(word) ? 1 : 2);
    return this.ui
      .commands()
      .filter(({ name }) => name.includes(word))
      .sort((a, b) => rank(a.name) - rank(b.name))
      .map(({ name, takes = "", description, awaitsText }) => ({
        label: `/${name} ${takes}`.trim(),
        note: description,
        pick(isFinal) {
          const isWhole = isFinal && !awaitsText && (takes === "" || takes.startsWith("["));
          composer.editor.set(isWhole ? `/${name}` : `/${name} `);
          if (isWhole) composer.submit();
        },
      }));
  }

  private values(word: string, rest: string): Option[] {
    const { ui, composer } = this;
    const command = ui.commands().find(({ name }) => name === word);
    const option = (label: string, note?: string): Option => ({
      label,
      note,
      pick(isFinal) {
        composer.editor.insert(label, rest.length);
        if (isFinal) composer.submit();
      },
    });
    if (!command?.models)
      return (command?.values() ?? []).filter((value) => value.startsWith(rest)).map((value) => option(value));
    if (!this.models) {
      const models: Completion["models"] = { list: [] };
      this.models = models;
      // With no list a name can still be typed, and the picker says why there is none.
      void command
        .models()
        .catch(() => [])
        .then((list) => {
          models.list = list;
          composer.refresh();
        });
    }
    return modelsMatching(this.models.list, rest).map((model) => option(model.name, modelNote(model, ui.language)));
  }

  private mentions(typed: string): Option[] {
    const { ui, composer } = this;
    if (!this.files) {
      const files: Completion["files"] = {};
      this.files = files;
      import("./file-finder")
        .then(async ({ fileFinder }) => {
          files.find = await fileFinder(composer.folder);
          composer.refresh();
        })
        .catch((error) => ui.showMessage(messageOf(error), "bad"));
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
