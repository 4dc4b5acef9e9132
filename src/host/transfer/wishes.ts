/** What a task's records and the user's config say about a move of its files, on either side. */
import type { Device } from "../../agent/device/device";
import { byPath } from "../../agent/history/names";
import type { Manifest } from "../../agent/transfer/manifest";
import { includedFor } from "../../task/policy/in-advance";
import type { TaskState } from "../../task/state";
import { globalIgnores, repositoryAt } from "../git/repository";
import { readConfig, tablesAround } from "../home/config";
import type { Home } from "../home/home";
import { secretsNamedBy } from "../workspace/included";
import type { Arrival } from "./receive/landing";
import { blockIn, excludeOf } from "./repository/ignores";
import { userOf } from "./repository/read";
import type { Wishes } from "./send/build-manifest";

/** The folder in which the task began. */
export const projectOf = ({ terms }: TaskState): string => terms[0]?.environment?.body?.workspace ?? "";

/** On the owner: for the target of the handoff under way, or else for the standby. */
export function wishesOf(
  home: Home,
  { key, roster }: Pick<Device, "key" | "roster">,
  state: TaskState,
  workspace: string,
  to = state.handoff?.request.ctl.to ?? state.standby ?? "",
): Wishes {
  const include = roster.introduced[to]?.kind === "phone" ? undefined : includedFor(state, to);
  const setup = tablesAround(readConfig(home.config), workspace, home.userHome).findLast(
    (table) => table.setup !== undefined,
  )?.setup;
  const repository = repositoryAt(workspace);
  const isFirst = state.terms[0]?.owner === key && workspace === projectOf(state);
  const ignores = repository && (isFirst ? globalIgnores(userOf(home)) : blockIn(excludeOf(repository)));
  return { to, include, setup, ignores: ignores || undefined };
}

/** On the target, which does not take the sender's word that the user has named a secret file. */
export function withSecrets(manifest: Manifest, state: TaskState, self: string): Manifest {
  if (!manifest.secrets) return manifest;
  const isNamed = secretsNamedBy(includedFor(state, self));
  const unnamed = new Set(manifest.secrets.files.flatMap(({ path }) => (isNamed(path) ? [] : path)));
  const entries = [...manifest.entries, ...manifest.secrets.files.filter(({ path }) => !unnamed.has(path))].sort(
    byPath,
  );
  return { ...manifest, entries, included: manifest.included?.filter((path) => !unnamed.has(path)) };
}

/** On the target: who the files come from, and which project they are. */
export function senderOf(
  { key, roster, taskCache }: Pick<Device, "key" | "roster" | "taskCache">,
  state: TaskState,
): Pick<Arrival, "term" | "mayDirect" | "project" | "beganHere"> {
  const known = [...taskCache.summaries.values()].flatMap(({ owner, workspace }) => (owner === key && workspace) || []);
  const { owner, opened } = state.term;
  return {
    term: opened.hash,
    mayDirect: roster.may(owner, "steer"),
    project: { folder: projectOf(state), known },
    beganHere: state.terms[0]?.owner === key,
  };
}
