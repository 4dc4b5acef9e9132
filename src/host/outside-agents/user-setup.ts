/** The user's instructions and skills, for an agent that would not find them: those kept for another agent, or for baton. */
import type { InstructionFile } from "../../agent/ports";
import { isWithin } from "../../task/policy/paths";
import { instructionsOf, pathOnDisk } from "../extensions/instructions";
import { skillFilesOf } from "../extensions/prompt-files";
import { skillList, skillsOf } from "../extensions/skills";
import type { ToolContext } from "../home/tool-context";
import { tryRealpath } from "../os/fs";
import type { Installed } from "./installed";
import { userFilesOf, withOwnEnv } from "./user-files";

export async function userSetupFor(agent: Installed, place: ToolContext): Promise<InstructionFile[]> {
  const own = userFilesOf(agent, withOwnEnv(agent, place));
  const lacks = (path: string) => !own.some(({ real }) => isWithin(real, tryRealpath(path) ?? path));
  const instructions = (await instructionsOf(place).instructions()).filter(
    ({ is, path }) => is === "user" && lacks(pathOnDisk(place, path, "user")),
  );
  const files = skillFilesOf(place).filter(({ scope, real }) => scope === "user" && lacks(real));
  return [...skillList(await skillsOf(place, files), ({ real }) => real), ...instructions];
}
