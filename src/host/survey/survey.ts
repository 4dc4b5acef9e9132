/** What baton finds of the user's set-up from one folder, for `baton setup` and `baton hooks`. */
import { Refusal } from "../../../sync/refusal";
import { instructionsOf } from "../extensions/instructions";
import { commandFilesOf, skillFilesOf } from "../extensions/prompt-files";
import { promptOf } from "../extensions/prompts";
import { settingsFilesOf } from "../extensions/settings";
import type { ToolContext } from "../home/tool-context";
import { definitionsIn } from "../hooks/definitions";
import { isTrusted, setTrust, versionOfHooks } from "../hooks/trust";
import { importOffers } from "./offers";

function projectHooksOf(context: ToolContext) {
  const definitions = definitionsIn(settingsFilesOf(context));
  const own = definitions.hooks.filter(({ scope }) => scope === "project");
  return { ...definitions, version: own.length > 0 ? versionOfHooks(context, own) : undefined };
}

/** `digest` is that of the repository's hooks, if it has any. */
export function hooksIn(context: ToolContext) {
  const { hooks, faults, unsupported, version } = projectHooksOf(context);
  const trusted = !!version && isTrusted(context, version);
  return {
    hooks: hooks.map(({ event, matcher, command, source, scope }) => {
      return { event, matcher, command: context.masker.text(command), source, trusted: scope === "user" || trusted };
    }),
    digest: version?.digest,
    notes: [
      ...faults,
      ...[...Map.groupBy(unsupported, ({ source }) => source)].map(
        ([source, own]) => `${source}: baton does not run these hooks: ${own.map(({ kind }) => kind).join(", ")}.`,
      ),
    ],
  };
}

/** With no digest, the trust is withdrawn. */
export function trustHooks(context: ToolContext, digest: string | undefined): void {
  const { version } = projectHooksOf(context);
  if (digest && version?.digest !== digest)
    throw new Refusal("The hooks have just changed. See them with: baton hooks");
  setTrust(context, digest ? version : undefined);
}

export async function survey(context: ToolContext) {
  const { hooks, notes: ofHooks } = hooksIn(context);
  const { offers, notes } = await importOffers(context);
  const [skills, commands] = [skillFilesOf(context), commandFilesOf(context)];
  const faults = [...skills, ...commands].flatMap((file) => promptOf(context, file).fault ?? []);
  const names = (files: typeof skills) => [...new Set(files.map(({ name }) => name))];
  const guides = instructionsOf(context);
  return {
    instructions: [...(await guides.instructions()).map(({ path }) => path), ...(await guides.scopedRules())],
    skills: names(skills),
    commands: names(commands),
    hooks,
    offers,
    notes: [...faults, ...ofHooks, ...notes],
  };
}
