/** The ask card, made once for every view. */
import {
  type AgentAccess,
  type Boundary,
  isFullAccess,
  isPhoneBoundary,
  kindOf,
  type Need,
  nameIn,
  namesOf,
  writesWorkspace,
} from "../boundary";
import { lineageOf } from "../fold/runs";
import { oneLine, visible } from "../plain";
import { isReadOnly } from "../policy/policy";
import type { Card, Language } from "../records";
import { modelOf } from "../route";
import type { Run, TaskState } from "../state";
import { WORDING, type Wording } from "../wording";
import { HOOK_WORDING } from "../wording/hooks";
import { OUTSIDE_AGENT_WORDING } from "../wording/outside-agent";
import { PHONE_WORDING } from "../wording/phone";
import { REVERTED_WORDING } from "../wording/reverted";
import { RUN_WORDING } from "../wording/runs";
import { SANDBOX_WORDING } from "../wording/sandbox";

/** What a call will do, exactly. */
export interface Action {
  kind: keyof Wording["title"];
  /** In full: the command, the diff, the path, the address or the question. */
  text: string;
  /** The folder, file or host that it acts on. */
  target?: string;
  /** The hosts at which it is signed in as the user. */
  logins?: string[];
  /** The model's own account of why. */
  reason?: string;
}

/** Where a card's usual promise of undo would not hold. */
export interface Copies {
  /** What the call destroys by name, and of which baton can keep no copy. */
  unheld?: string[];
  /** Files that have no copy for their size, or for lack of room. */
  uncopied?: string[];
  /** The folder has too many files for baton to copy. */
  isCrowded?: boolean;
}

export interface CardInput {
  action: Action;
  device: string;
  /** Unset: the main run. */
  run?: Run;
  /** Both unset for a question. */
  need?: Need;
  verdict?: { boundary: Boundary; grantable: boolean; also?: Boundary[] };
  changed?: string;
  copies?: Copies;
}

/** Who asks, and for a sub-agent the whole chain that led to it. */
function askerOf(state: TaskState, run: Run): string {
  const words = RUN_WORDING[state.language];
  const links = lineageOf(run).map(({ id, opened }) =>
    opened
      ? words.link(opened.body?.agent ? `${id} (${opened.body.agent})` : id, oneLine(opened.body?.prompt ?? "", 80))
      : WORDING[state.language].asker(modelOf(state) ?? "baton"),
  );
  return links.join(" → ");
}

export function cardOf(
  state: TaskState,
  { action, device, run = state.main, need, verdict, changed, copies }: CardInput,
): Card {
  const words = WORDING[state.language];
  const card: Card = {
    language: state.language,
    title: words.title[action.kind](device),
    asker: askerOf(state, run),
    device,
    task: oneLine(state.root.body?.goal ?? "", 200),
    action: action.text,
    format: action.kind === "command" ? "command" : action.kind === "edit" ? "diff" : "text",
    target: action.target,
    reason: action.reason,
    changed,
  };
  if (action.kind === "plan" && verdict?.grantable) return { ...card, trust: words.grants(words.grant.run) };
  if (!need || !verdict) return card;
  if (action.kind === "hooks")
    return { ...card, impact: HOOK_WORDING[state.language].trust, undo: HOOK_WORDING[state.language].untrust };
  if (action.kind === "delegate")
    return { ...card, impact: RUN_WORDING[state.language].entrusts, undo: words.undo.partly };
  const writes = !isReadOnly(state.trust) && need.boundaries.some(writesWorkspace);
  const [first] = need.boundaries;
  const usual = isPhoneBoundary(first)
    ? [PHONE_WORDING[state.language].impact[first]]
    : impactOf(need, action, writes, state.language);
  const impact = need.outsideAgent ? outsideAgentImpact(need.outsideAgent, action, state) : usual;
  const granted = [verdict.boundary, ...(verdict.also ?? [])].map((one) => grantLabel(one, state.language));
  return {
    ...card,
    impact: [need.hook, [...cautionsOf(need).map((caution) => words.caution[caution]), ...impact].join(" ")]
      .filter(Boolean)
      .join("\n"),
    undo: (writes && copies && lackOf(copies, state)) || undoOf(need, writes, words),
    trust: verdict.grantable ? words.grants(granted.join("; ")) : undefined,
  };
}

const cautionsOf = ({ boundaries, cautions, command }: Need): Need["cautions"] =>
  command && boundaries.some((b) => b.startsWith("read:")) ? [...new Set([...cautions, "outside" as const])] : cautions;

function outsideAgentImpact({ title, reach, risk }: AgentAccess, { kind }: Action, { language }: TaskState): string[] {
  const words = OUTSIDE_AGENT_WORDING[language];
  if (kind !== "agent") return [words.says(title), words.reach[reach](title)];
  if (!risk) return [words.reach[reach](title)];
  const why = risk.is === "setting" ? words.risk.setting(title, risk.source) : words.risk[risk.is](title);
  return [why, words.risk.approval, words.reach[reach](title)];
}

/** All that the sandbox lets a command do. */
function commandImpact(
  { boundaries, waivers = [] }: Need,
  { logins = [] }: Action,
  writes: boolean,
  language: Language,
) {
  const [{ impact }, words] = [WORDING[language], SANDBOX_WORDING[language]];
  const all = [...new Set([...boundaries, ...waivers])];
  const about = (names: string[], say: (names: string) => string) => (names.length > 0 ? [say(names.join(", "))] : []);
  return [
    writes ? impact.run : impact.runReadOnly,
    ...about(writes ? namesOf("write", all) : [], words.writes),
    all.includes("network") ? impact.network : (about(namesOf("network", all), words.hosts)[0] ?? impact.offline),
    ...about(logins, words.logins),
    ...about([...namesOf("secret", all), ...namesOf("env", all)], words.given),
    ...(all.includes("sign") ? [words.signs] : []),
  ];
}

function impactOf(need: Need, action: Action, writes: boolean, language: Language): string[] {
  const { impact } = WORDING[language];
  const { boundaries, redefined } = need;
  const [first] = boundaries;
  if (first === "host" || first === "desktop") return [impact[first]];
  if (need.command) return commandImpact(need, action, writes, language);
  if (first === "edit" || kindOf(first) === "network") return [first === "edit" ? impact.edit : impact.network];
  if (!first.startsWith("mcp:")) return [impact.read];
  return redefined === undefined ? [impact.mcp] : [impact.mcp, impact.redefined(redefined)];
}

function lackOf({ unheld = [], uncopied = [], isCrowded }: Copies, { language }: TaskState): string | undefined {
  const words = REVERTED_WORDING[language];
  const some = (paths: string[]) => paths.slice(0, 5).join(", ") + (paths.length > 5 ? ` (+${paths.length - 5})` : "");
  if (unheld.length > 0) return words.unheld(some(unheld));
  return isCrowded ? words.namedOnly : uncopied.length > 0 ? words.uncovered(some(uncopied)) : undefined;
}

function undoOf({ boundaries, cautions, command, outsideAgent }: Need, writes: boolean, { undo }: Wording): string {
  const leaves =
    (command && !!outsideAgent) || boundaries.some((b) => /^(network|mcp:|phone:|write:)/.test(b) || isFullAccess(b));
  if (!writes) return leaves ? undo.never : undo.nothing;
  if (boundaries[0] === "edit" && cautions.length > 0) return undo.never;
  return leaves || cautions.length > 0 ? undo.partly : undo.files;
}

export function grantLabel(boundary: Boundary, language: Language): string {
  const { grant } = WORDING[language];
  const named: Record<string, (name: string) => string> = {
    ...SANDBOX_WORDING[language].grant,
    mcp: grant.mcp,
    read: grant.read,
  };
  switch (boundary) {
    case "edit":
    case "run":
    case "network":
    case "host":
    case "desktop":
    case "phone:photo":
    case "phone:share":
    case "phone:location":
      return grant[boundary];
    case "sign":
      return SANDBOX_WORDING[language].sign;
    default:
      return named[kindOf(boundary)]?.(nameIn(boundary) || ".") ?? boundary;
  }
}

/** The card for a host that a running command has tried to reach. */
export function connectionCard(state: TaskState, input: CardInput & Required<Pick<CardInput, "verdict">>): Card {
  const [words, own] = [WORDING[state.language], SANDBOX_WORDING[state.language]];
  const { boundary, also = [], grantable } = input.verdict;
  const hosts = [boundary, ...also].map(nameIn).join(", ");
  return {
    ...cardOf(state, input),
    title: own.connect(input.device, hosts),
    impact: `${words.impact.network} ${own.waiting}`,
    undo: words.undo.never,
    trust: grantable ? words.grants(own.grant.network(hosts)) : undefined,
  };
}

export type CardField = keyof Wording["label"];
const FIELDS: CardField[] = ["changed", "target", "impact", "undo", "reason", "device", "asker", "task", "trust"];

/** A yes to a repository's hooks lasts, so it is not called "once". */
export function choicesOf({ language, title, device }: Card): Wording["choice"] {
  const words = WORDING[language];
  return title === words.title.hooks(device) ? { ...words.choice, once: HOOK_WORDING[language].yes } : words.choice;
}

/** A card ready to draw, with nothing left in it that could hide or reorder text. */
export function showCard(card: Card) {
  const [{ label }, choice] = [WORDING[card.language], choicesOf(card)];
  const rows = FIELDS.flatMap((field) => {
    const text = card[field];
    return text ? [{ field, label: label[field], text: visible(text) }] : [];
  });
  return { title: visible(card.title), action: visible(card.action), format: card.format, rows, choice };
}
export type ShownCard = ReturnType<typeof showCard>;
