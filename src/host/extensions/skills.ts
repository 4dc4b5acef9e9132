/** Skills, for a model: a list of their names and purposes, and the tool that loads one. */
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import type { InstructionFile, Tool } from "../../agent/ports";
import { oneLine } from "../../task/plain";
import type { ToolContext } from "../home/tool-context";
import { type PromptFile, skillFilesOf } from "./prompt-files";
import type { Prompt } from "./prompts";

/** Past this, all descriptions are shortened alike, so that every skill keeps its name in the list. */
const LIST_CHARS = 16_000;
const MIN_DESCRIPTION_CHARS = 60;
const MAX_SKILLS = 500;

const Arguments = z.object({ name: z.string(), arguments: z.optional(z.string()) });

/** Those that a model may choose by itself. With none, nothing is loaded. */
export async function skillsOf(context: ToolContext, files: PromptFile[] = skillFilesOf(context)): Promise<Prompt[]> {
  if (files.length === 0) return [];
  const { promptOf } = await import("./prompts");
  const distinct = files.filter((file) => files.find(({ name }) => name === file.name) === file);
  return distinct.slice(0, MAX_SKILLS).flatMap((file) => {
    const skill = promptOf(context, file);
    return skill.forModel ? skill : [];
  });
}

/** `label` says how the model refers to one: by its name, or by its path. */
export function skillList(skills: Prompt[], label: (skill: Prompt) => string): InstructionFile[] {
  const isShort = skills.reduce((sum, { description }) => sum + description.length, 0) <= LIST_CHARS;
  const most = isShort ? LIST_CHARS : Math.max(MIN_DESCRIPTION_CHARS, Math.floor(LIST_CHARS / skills.length));
  const lines = skills.map((skill) => `- ${label(skill)}: ${oneLine(skill.description, most)}`);
  return lines.length > 0 ? [{ path: "the list of skills", is: "skills", text: lines.join("\n") }] : [];
}

export const skillTool = (skills: Prompt[]): Tool<z.infer<typeof Arguments>> => ({
  name: "skill",
  description: "Load one of the listed skills: its instructions, and where its files are.",
  schema: Arguments,
  parallel: true,
  async plan(args) {
    const skill = skills.find(({ name }) => name === args.name.replace(/^\//, "").normalize());
    if (!skill) throw new Refusal(`There is no skill "${args.name}". Use a name from the list of skills.`);
    return {
      need: { boundaries: ["read"], cautions: [], command: false },
      action: { kind: "read", text: `/${skill.name}`, target: skill.real },
      inputs: [],
      check: "repeat",
      execute: async () => ({ ok: true, text: skill.text(args.arguments ?? "") }),
    };
  },
});
