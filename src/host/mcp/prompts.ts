/** A server's prompts as slash commands. */
import { Refusal } from "../../../sync/refusal";
import type { CustomCommand } from "../../agent/ports";
import { oneLine } from "../../task/plain";
import { MCP_TOOL } from "../../task/step-traits";
import { wordsIn } from "../extensions/template";
import type { PromptDefinition } from "./catalog";
import type { McpServer } from "./server";

const MAX_DESCRIPTION_CHARS = 160;

const usageOf = (prompt: PromptDefinition): string =>
  prompt.arguments.map(({ name, required }) => (required ? name : `[${name}]`)).join(" ");

/** Words go to the arguments in order, unless written as `name=value`. The last argument takes all that are left. */
export function argumentsFor(prompt: PromptDefinition, line: string): Record<string, string> {
  const names = prompt.arguments.map(({ name }) => name);
  const given = new Map<string, string>();
  const words = wordsIn(line).filter((word) => {
    const name = names.find((each) => word.startsWith(`${each}=`));
    if (name) given.set(name, word.slice(name.length + 1));
    return !name;
  });
  const isWholeLine = names.length === 1 && given.size === 0 && words.length > 1;
  const open = names.filter((name) => !given.has(name));
  for (const [index, name] of open.slice(0, words.length).entries())
    given.set(
      name,
      isWholeLine ? line : words.slice(index, index === open.length - 1 ? undefined : index + 1).join(" "),
    );
  const missing = prompt.arguments.find(({ name, required }) => required && !given.has(name));
  if (missing) throw new Refusal(`It needs ${missing.name}. It takes: ${usageOf(prompt)}`);
  if (open.length === 0 && words.length > 0)
    throw new Refusal(`It takes ${usageOf(prompt) || "nothing"}, and no more.`);
  return Object.fromEntries(given);
}

/** `mayUse` is asked when one is used, since that starts the server. */
export function commandsOfServer(server: McpServer, mayUse: () => boolean): CustomCommand[] {
  const word = (text: string) => text.normalize().replace(/[\s/]+/g, "-");
  const { name } = server.setting;
  return (server.listing?.prompts ?? []).map((prompt) => ({
    name: word(`${name}:${prompt.name}`),
    aliases: [word(`${MCP_TOOL}${name}__${prompt.name}`)],
    description: oneLine(prompt.description, MAX_DESCRIPTION_CHARS),
    takes: usageOf(prompt) || undefined,
    source: `the MCP server ${name}`,
    async expand(line, signal) {
      if (!mayUse()) throw new Refusal(`This task's constraints rule out the MCP server ${name}.`);
      return server.prompt(prompt.name, argumentsFor(prompt, line), signal);
    },
  }));
}
