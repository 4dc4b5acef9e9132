/** The custom slash commands that files give a task: commands proper, and skills, which can be invoked the same way. */
import type { CustomCommand } from "../../agent/ports";
import { oneLine } from "../../task/plain";
import type { ToolContext } from "../home/tool-context";
import { commandFilesOf, type PromptFile, skillFilesOf } from "./prompt-files";

/** So that a list of hundreds still fits one message to a phone. */
const MAX_DESCRIPTION_CHARS = 160;

const qualified = ({ kind, scope, name }: PromptFile): string => `${kind === "codex" ? "prompts" : scope}:${name}`;

/** The user's come before a project's, and a skill before a command. One that loses its name keeps its qualified one. */
export async function fileCommandsOf(context: ToolContext): Promise<CustomCommand[]> {
  const { user = [], project = [] } = Object.groupBy(
    [...skillFilesOf(context), ...commandFilesOf(context)],
    ({ scope }) => scope,
  );
  if (user.length + project.length === 0) return [];
  const { promptOf } = await import("./prompts");
  const taken = new Set<string>();
  return [...user, ...project].flatMap((file): CustomCommand[] => {
    const { forUser, description, takes, text } = promptOf(context, file);
    const [name, ...aliases] = forUser ? [file.name, qualified(file)].filter((one) => !taken.has(one)) : [];
    if (!name) return [];
    for (const one of [name, ...aliases]) taken.add(one);
    const listed = { name, aliases, description: oneLine(description, MAX_DESCRIPTION_CHARS), takes };
    return [{ ...listed, source: file.shown, expand: async (args) => text(args) }];
  });
}
