/** Kinds of effect, and which includes which. */
import { coversEndpoint, endpointOf, mayBeLocal } from "./policy/addresses";

export const BOUNDARIES = ["read", "edit", "run", "network", "desktop", "host"] as const;

/** What only a phone can do. */
const PHONE_BOUNDARIES = ["phone:photo", "phone:share", "phone:location"] as const;
type PhoneBoundary = (typeof PHONE_BOUNDARIES)[number];

export const isPhoneBoundary = (word: unknown): word is PhoneBoundary => PHONE_BOUNDARIES.some((own) => own === word);

/** The kinds of boundary that name one thing, as in `network:HOST`, and what follows the colon. */
export const NAMED = {
  read: "FOLDER",
  write: "FOLDER",
  network: "HOST",
  login: "HOST",
  push: "BRANCH",
  secret: "FILE",
  env: "NAME",
  mcp: "SERVER",
} as const;
export type NamedKind = keyof typeof NAMED;

/** `sign` is the signing of git commits and tags by a command that does not name git. */
export type Boundary = (typeof BOUNDARIES)[number] | "sign" | PhoneBoundary | `${NamedKind}:${string}`;

/** For help texts. */
export const BOUNDARY_FORMS = [...BOUNDARIES, "sign", ...Object.entries(NAMED).map((pair) => pair.join(":"))];

export const kindOf = (boundary: string): string => boundary.split(":", 1)[0] ?? "";
export const nameIn = (boundary: string): string => boundary.slice(kindOf(boundary).length + 1);

/** What the boundaries of one kind name. */
export const namesOf = (kind: NamedKind, boundaries: readonly string[]): string[] =>
  boundaries.flatMap((boundary) => (boundary.startsWith(`${kind}:`) ? nameIn(boundary) : []));

/** What asks each time, in every mode. */
export const CAUTIONS = ["publish", "send", "destructive", "secret", "outside", "later", "local", "unclear"] as const;
export type Caution = (typeof CAUTIONS)[number];

export function isBoundary(word: unknown): word is Boundary {
  if (typeof word !== "string") return false;
  if (BOUNDARIES.some((known) => known === word) || word === "sign" || isPhoneBoundary(word)) return true;
  const [kind, name] = [kindOf(word), nameIn(word)];
  if (kind === "network" || kind === "login") return endpointOf(name) !== undefined;
  return kind === "env" ? /^\w+\*?$/.test(name) : Object.hasOwn(NAMED, kind) && name !== "";
}

export const isCaution = (word: unknown): word is Caution => CAUTIONS.some((known) => known === word);

export const isReading = (boundary: Boundary): boolean => /^(read$|read:|secret:|env:)/.test(boundary);

/** The caution that a boundary can waive, and that therefore rules it out when it is forbidden. */
export function cautionOf(boundary: string): Caution | undefined {
  const endpoint = boundary.startsWith("network:") && endpointOf(nameIn(boundary));
  if (endpoint) return mayBeLocal(endpoint) ? "local" : undefined;
  if (/^(secret:|env:|login:|sign$)/.test(boundary)) return "secret";
  return boundary.startsWith("push:") ? "publish" : boundary.startsWith("write:") ? "outside" : undefined;
}

export const isFullAccess = (boundary: Boundary): boolean => boundary === "host" || boundary === "desktop";

export const writesWorkspace = (boundary: Boundary): boolean => /^(edit$|run$|host$|mcp:)/.test(boundary);

/** What one call needs before it may run. */
export interface Need {
  /** The strictest first. */
  boundaries: [Boundary, ...Boundary[]];
  cautions: Caution[];
  /** Set if these grants, all together, stand in for asking about its cautions. */
  waivers?: Boundary[];
  /** It starts a program, even if one that only reads. */
  command: boolean;
  /** The present definition of a tool that is not as it was when the task first met it. No earlier grant covers it. */
  redefined?: string;
  /** Why a hook makes it ask, for the card. */
  hook?: string;
  /** Set if an outside agent would do it. */
  outsideAgent?: AgentAccess;
}

/** Why an outside agent may run commands and change files without asking. */
export type UnaskedRisk = { is: "unknown" | "mode" | "acted" } | { is: "setting"; source: string };

/** What an outside agent can do, whatever it reports. */
export interface AgentAccess {
  title: string;
  /** `host`: it has no sandbox. Otherwise, its access to the workspace. */
  reach: "host" | "write" | "read";
  /** Set only on its start. */
  risk?: UnaskedRisk;
}

export const isSensitive = (boundary: Boundary): boolean => isFullAccess(boundary) || cautionOf(boundary) === "secret";

/** Whether a call needs full access, or touches a secret. */
export const hasSensitiveNeed = ({ boundaries, waivers = [], cautions, outsideAgent }: Need): boolean =>
  [...boundaries, ...waivers].some(isSensitive) || cautions.includes("secret") || outsideAgent?.reach === "host";

export function includes(granted: Boundary, wanted: Boundary): boolean {
  if (granted === wanted) return true;
  if (granted === "run") return wanted === "edit";
  if (granted === "host") return wanted === "edit" || wanted === "run";
  const [kind, outer, inner] = [kindOf(granted), nameIn(granted), nameIn(wanted)];
  if (granted === "network") return kindOf(wanted) === "network";
  if (!outer || !inner || (kind !== kindOf(wanted) && !(kind === "write" && kindOf(wanted) === "read"))) return false;
  if (kind === "env") return outer.endsWith("*") && inner.startsWith(outer.slice(0, -1));
  if (kind === "read" || kind === "write" || kind === "secret") return `${inner}/`.startsWith(`${outer}/`);
  const [from, to] = kind === "network" || kind === "login" ? [endpointOf(outer), endpointOf(inner)] : [];
  return !!from && !!to && coversEndpoint(from, to);
}

/** A grant of the whole network says nothing of the user's own machines, so it waives no caution. */
export const waives = (granted: Boundary, waiver: Boundary): boolean =>
  granted !== "network" && includes(granted, waiver);
