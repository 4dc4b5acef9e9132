/** Which remotes a git or gh command will use, by the repository's config. */
import { join, resolve } from "node:path";
import { type Destination, UNKNOWN } from "../../../task/shell/effects";
import { GitConfig, remoteUrlOf } from "../../git/config";
import { configValues, describeRepository, repositoryAround } from "../../git/repository";
import type { ToolContext } from "../../home/tool-context";
import { tryReadText } from "../../os/fs";
import { type Route, takeLogin } from "./route";

/** With only these options, a push moves the branches that it names and nothing else. */
const PLAIN_PUSH =
  /^(-[uqvno]|--(set-upstream|quiet|verbose|dry-run|porcelain|progress|push-option|atomic|no-verify))$/;

export interface Remotes {
  routes: Route[];
  /** The remotes that are folders on this machine. */
  folders: string[];
  /** Set for a push that a grant can cover. `isNamed` is false if the command leaves the branch to git. */
  push?: { branches: string[]; isNamed: boolean };
  /** The branches that any push names, if that can be told. */
  pushed?: Remotes["push"];
}

function pushedBranches([, , ...refspecs]: string[], current: string | undefined): Remotes["push"] {
  const targets = (refspecs.length > 0 ? refspecs : ["HEAD"]).map(
    (refspec) => /^(?:[\w./~^@-]+:)?(?:refs\/heads\/)?(?!refs\/)([\p{L}\d_][\p{L}\d_./-]*)$/u.exec(refspec)?.[1],
  );
  const branches = targets.flatMap((name) => (name === "HEAD" ? current : name) ?? []);
  return branches.length === targets.length ? { branches, isNamed: !targets.includes("HEAD") } : undefined;
}

/**
 * Undefined if they cannot be told. `isUsersRepository`: the workspace was a repository before the task began, so its
 * remotes are ones that the user set up.
 */
export async function gitRemotes(
  context: ToolContext,
  home: string,
  destination: Destination,
  isUsersRepository: boolean,
): Promise<Remotes | undefined> {
  const { folder, words, flags, publishes } = destination;
  if (UNKNOWN.test(folder + words.join())) return undefined;
  const repository = repositoryAround(folder);
  const [config, { branch }] = await Promise.all([GitConfig.read(context, folder), describeRepository(folder)]);
  const configured = config.all(/^remote\..*\.url$/).map(({ key }) => key.slice("remote.".length, -".url".length));
  const [command = "", first, second] = words;
  const pushDefault = publishes
    ? (config.get(`branch.${branch}.pushremote`) ?? config.get("remote.pushdefault"))
    : undefined;
  const usual = pushDefault ?? config.get(`branch.${branch}.remote`) ?? "origin";
  const modules = () => configValues(tryReadText(join(repository?.top ?? folder, ".gitmodules")) ?? "", "url");
  const isOfOne =
    /^(clone|fetch|pull|push|ls-remote)$/.test(command) &&
    !flags.includes("--multiple") &&
    (publishes || !flags.includes("--all"));
  const names = isOfOne
    ? [first ?? usual]
    : command === "submodule"
      ? [...configured, ...(first === "add" ? [second ?? ""] : modules())]
      : configured;
  if (names.length === 0 || (isOfOne && !configured.includes(first ?? usual) && !/[:/]|^\./.test(first ?? "")))
    return undefined;

  const isOwn = isUsersRepository && repository?.commonDir === repositoryAround(context.workspace)?.commonDir;
  const remotes: Remotes = { routes: [], folders: [] };
  for (const name of names) {
    const isUsers = isOwn && configured.includes(name) && command !== "clone";
    for (const address of config.urlsOf(name, publishes)) {
      const parsed = remoteUrlOf(address);
      if (!parsed && isOfOne) remotes.folders.push(resolve(folder, address.replace(/^file:\/\//, "")));
      if (!parsed) continue;
      if (!/^(https?|ssh):$/.test(parsed.protocol)) return undefined;
      const { url, header = url.protocol === "ssh:" ? undefined : extraHeader(config, url) } = takeLogin(parsed, home);
      remotes.routes.push({
        url,
        address,
        isUsers,
        login: { url: url.href, from: header ? { header } : "git", writes: publishes, isAsked: !isUsers },
      });
    }
  }
  const isPlain =
    command === "push" && flags.every((flag) => PLAIN_PUSH.test(flag)) && config.get("push.followtags") !== "true";
  const isGrantable = isPlain && remotes.folders.length === 0 && remotes.routes.every(({ isUsers }) => isUsers);
  const isBroad = command !== "push" || flags.some((flag) => /^--(all|branches|mirror)$/.test(flag));
  const unforced = words.map((word) => word.replace(/^\+/, ""));
  const pushed = isBroad ? undefined : pushedBranches(unforced, branch);
  return { ...remotes, pushed, push: isGrantable ? pushedBranches(words, branch) : undefined };
}

function extraHeader(config: GitConfig, url: URL): string | undefined {
  const applies = ({ key }: { key: string }) => url.href.startsWith(key.slice("http.".length, -".extraheader".length));
  const headers = config.trusted.all(/^http\.(.*\.)?extraheader$/).filter(applies);
  return headers.map(({ value }) => /^authorization:\s*(.*)/i.exec(value)?.[1]).findLast(Boolean);
}

/** gh talks to its host's API, and runs git on the remotes that are there. */
export async function ghRoutes(
  context: ToolContext,
  home: string,
  destination: Destination,
  isUsersRepository: boolean,
): Promise<Route[]> {
  // It pushes nothing unless a person tells it to, so git's own logins only read.
  const git = await gitRemotes(
    context,
    home,
    { ...destination, words: ["remote"], publishes: false },
    isUsersRepository,
  );
  const routes = git?.routes ?? [];
  const hosts = routes.flatMap(({ url, isUsers }) =>
    isUsers && url.hostname.includes(".") ? url.hostname.replace(/^ssh\./, "") : [],
  );
  const host = context.variables.GH_HOST ?? (hosts.includes("github.com") ? undefined : hosts[0]) ?? "github.com";
  const url = new URL(`https://${host === "github.com" ? "api.github.com" : host}/`);
  const login = { url: url.href, from: "gh", writes: destination.publishes, isAsked: true } as const;
  return [{ url, isUsers: true, login }, ...routes.filter((route) => route.url.hostname.endsWith(host))];
}
