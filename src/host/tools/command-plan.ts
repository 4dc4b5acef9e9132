/** From a command line and the task's grants to what the command needs, and exactly what its sandbox lets it do. */
import { resolve } from "node:path";
import { Refusal } from "../../../sync/refusal";
import type { Plan } from "../../agent/ports";
import { type Boundary, includes, isBoundary, kindOf, type Need, namesOf } from "../../task/boundary";
import { grantsOf } from "../../task/delegation";
import { isWithin } from "../../task/policy/paths";
import { isOnline, lasting, limitOn } from "../../task/policy/policy";
import { looksRandom } from "../../task/policy/secret-names";
import { secretsIn } from "../../task/policy/secrets";
import type { NamedPath } from "../../task/shell/effects";
import { REWRITING, SIGNING } from "../../task/shell/git";
import { classifyCommand, knownPart } from "../../task/shell/need";
import { effectsOf } from "../../task/shell/script";
import type { Run, TaskState, Trust } from "../../task/state";
import { GitConfig } from "../git/config";
import { tracker } from "../history/tracker";
import type { ToolContext } from "../home/tool-context";
import { nearestExisting, tryLstat, tryReaddir, tryRealpath } from "../os/fs";
import { storageOf } from "../sandbox/storage";
import type { Opening, ProxyAccess, Reach, Shell } from "../shell/shell";
import { type CommandFile, resolvePaths, skillPathsFor, userHomeOf, versionsOf } from "./command-files";
import { gitCommandsOf } from "./command-git";
import { planNetwork } from "./network";

/** These say where a push or a package goes, so an approval to publish is bound to them. */
const RECIPIENTS = [".git/config", ".npmrc"];
const REQUESTABLE = /^(network|login|push|secret|env|read|write|sign)$/;

export interface CommandRequest {
  command: string;
  network?: boolean;
  needs?: string[];
  host?: boolean;
  background?: boolean;
}

export interface CommandPlan {
  need: Need;
  reach: Reach;
  inputs: Plan["inputs"];
  /** The text of the scripts that it names. */
  scripts: string;
  /** What it is given, which must be masked from then on. */
  secrets: { files: string[]; values: string[] };
  /** Where each path really leads is part of what the user approves. */
  target: string;
  logins: string[];
  /** The git subcommands that it runs. */
  git: string[];
}

/** Secret files are named from the workspace. One outside it, and a folder, are asked for as if the command named them. */
function readNeeds(words: string[], workspace: string, home: string) {
  const askedPaths: NamedPath[] = [];
  const needs = words.flatMap((word): Boundary[] => {
    if (!isBoundary(word) || !REQUESTABLE.test(kindOf(word)) || /^(env|login):.*\*/.test(word))
      throw new Refusal(
        `"${word}" cannot be asked for. needs takes network, network:HOST, network:localhost:PORT, login:HOST, push:BRANCH, secret:FILE, write:PATH, env:NAME and sign.`,
      );
    const [, kind, name] = /^(secret|read|write):(.*)/s.exec(word) ?? [];
    if (!name) return [word];
    const written = resolve(
      workspace,
      name.replace(/^~(?=\/|$)/, () => home),
    );
    const path = tryRealpath(written) ?? written;
    if (kind === "secret" && isWithin(`${workspace}/`, path)) return [`secret:${path.slice(workspace.length + 1)}`];
    askedPaths.push({ path, use: kind === "write" ? "edit" : "read" });
    return [];
  });
  return { needs, askedPaths };
}

/** A path that is read-only because undo has no copy of it is asked for by name, as a folder outside the workspace is. */
async function withoutUncopied(
  context: ToolContext,
  all: NamedPath[],
): Promise<{ asked: NamedPath[]; opened: Boundary[] }> {
  const inside = all.filter(({ path, use }) => use === "edit" && isWithin(context.workspace, path));
  const { uncopied } = inside.length > 0 ? await tracker(context).coverage() : { uncopied: [] };
  const closed = inside.filter(({ path }) => uncopied.some((each) => isWithin(resolve(context.workspace, each), path)));
  return {
    asked: all.filter((one) => !closed.includes(one)),
    opened: closed.map(({ path }) => `write:${nearestExisting(path)}` as const),
  };
}

/** A path with a link in it is left closed, since a command could have put the link there. */
function heldOpenings(boundaries: Boundary[], workspace: string, write: boolean): Opening[] {
  const openings: Opening[] = [
    ...namesOf("write", boundaries).map((path) => ({ path, write })),
    ...namesOf("secret", boundaries).map((name) => ({
      path: resolve(workspace, name),
      write: false,
      withSecrets: true,
    })),
  ];
  return openings.filter(({ path }) => tryRealpath(path) === path).map((opening) => ({ ...opening, isHeld: true }));
}

async function signatureFor(context: ToolContext, command: string, git: string[]): Promise<ProxyAccess["signature"]> {
  const maySign = git.some((name) => SIGNING.test(name));
  const verifies = git.length > 0 && /verify-(commit|tag)|-signatures?\b|%G|tag (-v|--verify)/.test(command);
  if (maySign && /\s(-[a-z]*S|--(gpg-)?sign)|\btag\b.*\s-[a-z]*[su]/.test(command)) return "sign";
  const config = maySign ? await GitConfig.read(context, context.workspace) : undefined;
  if (
    config
      ?.all(/^(commit\.gpgsign|tag\.(gpgsign|forcesignannotated))$/)
      .some(({ value }) => !/^(false|no|off|0)$/i.test(value))
  )
    return "sign";
  return verifies ? "verify" : undefined;
}

/** Without the sandbox, /tmp is the machine's, and a file that the task put in its own would not be found. */
function refuseTemporaryFiles(files: CommandFile[]): void {
  const own = files.find(({ area, is, real, name }) => area === "temporary" && is === "file" && real !== name);
  if (own)
    throw new Refusal(
      `With host, ${own.name} would be the machine's. The task's own is at ${own.real}: use that path.`,
    );
}

/** In plan mode a folder that the user has added is only shown, as the workspace is, so no command needs to write it. */
function withoutAddedFolders(need: Need, granted: Boundary[], trust: Trust): Need {
  const [first, ...rest] = need.boundaries;
  const isAdded = (one: Boundary) => kindOf(one) === "write" && granted.includes(one) && !limitOn(lasting(trust), one);
  return { ...need, boundaries: [first, ...rest.filter((one) => !isAdded(one))] };
}

export async function planCommand(
  context: ToolContext,
  shell: Shell,
  request: CommandRequest,
  state: TaskState,
  run: Run,
): Promise<CommandPlan> {
  const { command, background } = request;
  const { workspace, variables } = context;
  const { trust } = state;
  const home = userHomeOf(context);
  const TMPDIR = shell.sandbox === "Seatbelt" ? storageOf(context).tmp : "/tmp";
  const effects = effectsOf(command, workspace, { HOME: home, BATON_HOME: context.home.root, TMPDIR });
  const { effectKinds, paths } = effects;
  if (effectKinds.has("baton")) throw new Refusal("A task cannot run baton. Only the user can.");
  if (request.host) effectKinds.add("host");
  const { needs, askedPaths } = readNeeds(request.needs ?? [], workspace, home);
  const { asked, opened } = await withoutUncopied(context, askedPaths);
  needs.push(...opened);
  paths.push(...asked, ...skillPathsFor(context, command, state));
  const granted = grantsOf(trust, run, Date.now()).map(({ boundary }) => boundary);
  const isConfined = shell.sandbox !== null && !effectKinds.has("host");
  const forbidsLogins = trust.forbid.includes("secret");
  const isUsersRepository = !!state.term.environments?.[0]?.body?.repository;
  // Plan mode asks before code goes online, so a grant must not put there what has not asked to go.
  const staysOffline = trust.planning && effectKinds.has("run") && effects.ports.length === 0;
  const online = isConfined
    ? await planNetwork(context, home, shell.servers, {
        effects,
        isAsked: !!request.network,
        needs,
        granted: staysOffline ? granted.filter((one) => !isOnline(one)) : granted,
        forbidsLogins,
        isUsersRepository,
      })
    : undefined;
  if (effectKinds.has("publish") || online?.cautions.includes("publish"))
    for (const file of RECIPIENTS) paths.push({ path: `${workspace}/${file}`, use: "mention" });

  const parts = [...paths, ...(online?.paths ?? [])].map(knownPart);
  const named = parts.flatMap((part) => part.named ?? []);
  // Only what runs later is closed to writing in the workspace, and git's config can put hooks in a folder of any name.
  const isClosed = ({ real, area, use }: CommandFile) =>
    area === "workspace" && use === "edit" && real !== workspace && askedPaths.some(({ path }) => path === real);
  const files = (await resolvePaths(context, named, home)).map((file) =>
    isClosed(file) ? { ...file, later: true } : file,
  );
  if (!isConfined) refuseTemporaryFiles(files);
  const given = [...new Set([...needs, ...granted])].filter((one) => /^(secret:|env:|write:|sign$)/.test(one));
  const kinds = [...effectKinds, ...(online?.cautions ?? []), ...parts.flatMap((part) => part.effectKinds)];
  const { need: whole, open } = classifyCommand(kinds, files, {
    ...{ workspace, home, granted, given, sandboxed: shell.sandbox !== null, forbidden: trust.forbid },
    network: online?.boundaries ?? [],
    waivers: online?.waivers ?? {},
  });
  const need = trust.planning ? withoutAddedFolders(whole, granted, trust) : whole;
  const inputs = versionsOf(files);
  const texts = new Map(
    inputs.flatMap(({ path, text }) => {
      const file = files.find(({ name, use }) => name === path && use === "script");
      return file && text ? [[file.name, text] as const] : [];
    }),
  );
  const scripts = [...texts.values()].join("\n");
  const write = need.boundaries.includes("run");
  const held = heldOpenings(given, workspace, write);
  const names = namesOf("env", given);
  const passed = Object.entries(variables).filter(([name]) => given.some((one) => includes(one, `env:${name}`)));
  const inFolders = held.flatMap(({ path, withSecrets }) =>
    !withSecrets ? [] : tryLstat(path)?.isDirectory() ? tryReaddir(path).map((name) => `${path}/${name}`) : path,
  );
  const planned = {
    ...{ need, inputs, scripts },
    target: [...new Set([workspace, ...open.map(({ path }) => path)])].join(", "),
    secrets: {
      files: [...files.flatMap(({ real, secret }) => (secret ? real : [])), ...inFolders],
      values: [
        ...secretsIn(Object.fromEntries(passed)),
        ...passed.flatMap(([, value = ""]) => (looksRandom(value) ? value : [])),
      ],
    },
  };
  const common = { variables: names.length > 0 ? names : undefined, isJob: background || undefined };
  if (!online) return { ...planned, reach: { sandbox: false, ...common }, logins: [], git: [...effects.git] };

  const git = await gitCommandsOf(context, command, effects, write ? texts : undefined);
  const signing = need.boundaries.includes("sign")
    ? "sign"
    : forbidsLogins
      ? undefined
      : await signatureFor(context, command, git);
  const signature = signing === "sign" && !write ? "verify" : signing;
  const { hosts, askable, logins } = online.proxy;
  const reach: Reach = {
    ...{ sandbox: true, write, network: online.network, ...common },
    open: [...open.map((entry) => ({ ...entry, write: write && entry.write })), ...held],
    proxy: signature || hosts.length + askable.length + logins.length > 0 ? { ...online.proxy, signature } : undefined,
    rewritesTree: (write && !background && git.some((name) => REWRITING.test(name))) || undefined,
    ...(write && git.length > 0 && { git }),
    ...(online.fetches.length > 0 && { fetches: online.fetches }),
    ...(online.pushes.length > 0 && { pushes: online.pushes }),
  };
  const signedIn = logins.map(({ url, variable }) => `${new URL(url).host}${variable ? ` ($${variable})` : ""}`);
  return { ...planned, reach, logins: [...new Set(signedIn)], git };
}
