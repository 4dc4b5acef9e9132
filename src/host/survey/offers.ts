/** What `baton setup` offers to copy from other agents into baton's own files, and the copying. */
import { Refusal } from "../../../sync/refusal";
import { type Boundary, includes } from "../../task/boundary";
import { isWithin } from "../../task/policy/paths";
import { trackedIn } from "../git/run-git";
import { type Config, readConfig } from "../home/config";
import type { ToolContext } from "../home/tool-context";
import { withTilde } from "../home/user-folders";
import { mcpFileOf, secretsOfEntry } from "../mcp/settings";
import { withGrants, writeConfig } from "../setup/edit-config";
import { allowListOf, refusalsOf } from "./allow-lists";
import { addServers, describeServer, heldServers, placeFor, type Server, serversOf } from "./servers";
import { type Source, sourcesOf } from "./sources";

const MAX_EXAMPLES = 4;

/** As the user is shown it. */
export interface ImportOffer {
  /** The hash of what it would copy, so that a yes is for what was shown. */
  id: string;
  kind: "servers" | "grants";
  source: string;
  /** Set if it would hold only there. */
  folder?: string;
  items: string[];
  /** Why it takes a yes of its own. */
  caution?: string;
}

type Content = { servers: Server[] } | { grants: Boundary[] };
type Offered = { offer: ImportOffer; content: Content; folder?: string };

const some = (rules: string[]): string =>
  rules.slice(0, MAX_EXAMPLES).join(", ") +
  (rules.length > MAX_EXAMPLES ? ` and ${rules.length - MAX_EXAMPLES} more` : "");

function heldGrants({ folders, ...top }: Config, folder: string | undefined): Boundary[] {
  const tables = [top, ...(folder && folders[folder] ? [folders[folder]] : [])];
  return tables.flatMap(({ allow, mode }) => (mode === "auto" ? [...allow, "run" as const] : allow));
}

/** A settings.local.json is the user's own if git says that it did not come with the repository. */
async function isRepositorys({ scope, shown, folder = "" }: Source): Promise<boolean> {
  if (scope === "user" || !shown.endsWith("settings.local.json")) return scope === "project";
  const tracked = await trackedIn(folder).catch(() => []);
  return tracked.length === 0 || tracked.some((path) => /^\.claude($|\/settings\.local\.json$)/i.test(path));
}

async function offersIn(context: ToolContext): Promise<{ offered: Offered[]; notes: string[] }> {
  const { home, masker } = context;
  const { sources, faults: notes } = sourcesOf(context);
  const config = readConfig(home.config);
  const held = { ...heldServers(home), ...config.mcpServers };
  const offered: Offered[] = [];
  for (const source of sources) {
    const { shown, folder } = source;
    const foreign = (await isRepositorys(source)) ? "It may have come with the repository." : undefined;
    const add = (content: Content, items: string[], caution?: string) => {
      const id = Bun.SHA256.hash(JSON.stringify([shown, folder, content]), "hex");
      const [kind, where] = [
        "servers" in content ? ("servers" as const) : ("grants" as const),
        folder && withTilde(context, folder),
      ];
      const cautions = [foreign, caution].filter(Boolean).join(" ") || undefined;
      const offer = {
        id,
        kind,
        source: shown,
        folder: where,
        items: items.map((item) => masker.text(item)),
        caution: cautions,
      };
      if (items.length > 0) offered.push({ offer, content, folder });
    };
    const servers = serversOf(source).filter((server) => !placeFor(held, server).isThere);
    masker.learn(servers.flatMap(({ entry }) => secretsOfEntry(entry)));
    add({ servers }, servers.map(describeServer));

    const applying = sources.filter((other) => !other.folder || !folder || isWithin(other.folder, folder));
    const { grants, commands, left, refusals } = allowListOf(source, applying.flatMap(refusalsOf));
    const lacks = (wanted: Boundary) => !heldGrants(config, folder).some((grant) => includes(grant, wanted));
    add({ grants: grants.filter(lacks) }, grants.filter(lacks));
    if (commands.length > 0 && lacks("run") && !grants.includes("run"))
      add(
        { grants: ["run"] },
        ["run"],
        `It allows only ${masker.text(some(commands))}. baton's grant is for every command and edit in the sandbox.`,
      );
    if (left.length > 0) notes.push(`${shown}: baton has no grant like ${some(left)}, so those still ask.`);
    if (refusals.length > 0)
      notes.push(
        `${shown}: baton does not apply the deny and ask rules ${some(refusals)}. A hook can block such calls.`,
      );
  }
  return { offered, notes: notes.map((note) => masker.text(note)) };
}

export async function importOffers(context: ToolContext): Promise<{ offers: ImportOffer[]; notes: string[] }> {
  const { offered, notes } = await offersIn(context);
  return { offers: offered.map(({ offer }) => offer), notes };
}

/** Returns what to tell the user. */
export async function importChosen(context: ToolContext, ids: string[]): Promise<string[]> {
  const { home } = context;
  const { offered } = await offersIn(context);
  const chosen = offered.filter(({ offer }) => ids.includes(offer.id));
  if (!ids.every((id) => chosen.some(({ offer }) => offer.id === id)))
    throw new Refusal(
      "A file has changed since it was shown, so nothing was imported. Run it again: baton setup --import",
    );
  return chosen.map(({ content, folder, offer }) => {
    const where = offer.folder ? ` for ${offer.folder}` : "";
    if ("servers" in content)
      return `Added ${addServers(home, content.servers).join(", ")}${where} to ${mcpFileOf(home)}.`;
    writeConfig(home.config, withGrants(home.config, folder, content.grants));
    return `Allowed ${content.grants.join(", ")}${where} in ${home.config}.`;
  });
}
