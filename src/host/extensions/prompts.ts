/** Reads a skill or a custom command. Loaded only if there is one, and with it the YAML parser. */
import { dirname } from "node:path";
import { messageOf } from "../../../sync/refusal";
import { FrontMatter } from "../../agent/instructions/front-matter";
import { oneLine } from "../../task/plain";
import type { ToolContext } from "../home/tool-context";
import { tryLstat } from "../os/fs";
import { projectFoldersOf, wholeText } from "./files";
import type { PromptFile } from "./prompt-files";
import { filled } from "./template";

/** The limit in the Agent Skills specification. */
const MAX_DESCRIPTION_CHARS = 1024;

const MAX_CACHED = 5000;

const INLINE_COMMAND = /(?<!\S)!`[^`\n]+`|^```!/m;
/** Claude Code runs these itself. Here the model does, so that each passes the gate like any other command. */
const RUN_THEM = "[baton: each !`command` and ```! block above stands for its output. Run them first, in one reply.]";

export interface Prompt extends PromptFile {
  description: string;
  takes?: string;
  forUser: boolean;
  forModel: boolean;
  /** Why it cannot be read. `text` throws that too. */
  fault?: string;
  /** Reads the file anew. */
  text(args: string): string;
}

function textOf({ workspace, task }: ToolContext, { real, kind }: PromptFile, args: string): string {
  const matter = new FrontMatter(wholeText(real));
  const variables = {
    CLAUDE_SKILL_DIR: dirname(real),
    CLAUDE_PROJECT_DIR: projectFoldersOf(workspace).at(-1) ?? workspace,
    CLAUDE_SESSION_ID: task,
  };
  const template = { text: matter.body, isCodex: kind === "codex", names: matter.list("arguments", /\s+/), variables };
  return [
    kind === "skill" && `[baton: this skill's own files are in ${dirname(real)}. Name them by their full paths.]`,
    filled(template, args),
    INLINE_COMMAND.test(matter.body) && RUN_THEM,
  ]
    .filter(Boolean)
    .join("\n\n");
}

type Listing = Pick<Prompt, "description" | "takes" | "forUser" | "forModel">;

/** By real path, so that a turn reads only the files that have changed. */
const listings = new Map<string, { stamp: string; listing: Listing }>();

function listingOf(real: string): Listing {
  const { ino, size, ctimeMs } = tryLstat(real) ?? {};
  const stamp = `${ino} ${size} ${ctimeMs}`;
  const known = listings.get(real);
  if (known?.stamp === stamp) return known.listing;
  const matter = new FrontMatter(wholeText(real));
  const firstLine = /^[^#\s].*/m.exec(matter.body)?.[0];
  const description = [matter.text("description") ?? firstLine, matter.text("when_to_use")].filter(Boolean).join(" ");
  const takes = matter.text("argument-hint");
  const listing = {
    description: oneLine(description, MAX_DESCRIPTION_CHARS),
    takes: takes && oneLine(takes, 80),
    forUser: matter.flag("user-invocable") !== false,
    forModel: !matter.flag("disable-model-invocation"),
  };
  if (listings.size >= MAX_CACHED) listings.clear();
  listings.set(real, { stamp, listing });
  return listing;
}

export function promptOf(context: ToolContext, file: PromptFile): Prompt {
  const text = (args: string) => textOf(context, file, args);
  try {
    return { ...file, ...listingOf(file.real), text };
  } catch (error) {
    const fault = messageOf(error);
    return { ...file, description: fault, fault, forUser: true, forModel: false, text };
  }
}
