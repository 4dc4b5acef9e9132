/** Kinds of effect, and which includes which. */

export const BOUNDARIES = ["read", "edit", "run", "network", "desktop", "host"] as const;

/** What only a phone can do. */
const PHONE_BOUNDARIES = ["phone:photo", "phone:share", "phone:location"] as const;
type PhoneBoundary = (typeof PHONE_BOUNDARIES)[number];

export const isPhoneBoundary = (word: unknown): word is PhoneBoundary => PHONE_BOUNDARIES.some((own) => own === word);

/** `read:FOLDER` is the reading of one folder outside the workspace. */
export type Boundary = (typeof BOUNDARIES)[number] | PhoneBoundary | `mcp:${string}` | `read:${string}`;

/** What asks each time, in every mode. */
export const CAUTIONS = ["publish", "send", "destructive", "secret", "outside", "later", "local", "unclear"] as const;
export type Caution = (typeof CAUTIONS)[number];

export const isBoundary = (word: unknown): word is Boundary =>
  typeof word === "string" &&
  (BOUNDARIES.some((known) => known === word) || isPhoneBoundary(word) || /^(mcp|read):./.test(word));

export const isCaution = (word: unknown): word is Caution => CAUTIONS.some((known) => known === word);

export const isReading = (boundary: Boundary): boolean => boundary === "read" || boundary.startsWith("read:");

export const isFullAccess = (boundary: Boundary): boolean => boundary === "host" || boundary === "desktop";

export const writesWorkspace = (boundary: Boundary): boolean => /^(edit$|run$|host$|mcp:)/.test(boundary);

/** What one call needs before it may run. */
export interface Need {
  /** The strictest first. */
  boundaries: [Boundary, ...Boundary[]];
  cautions: Caution[];
  /** It starts a program, even if one that only reads. */
  command: boolean;
  /** The present definition of a tool that is not as it was when the task first met it. No earlier grant covers it. */
  redefined?: string;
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

export function includes(granted: Boundary, wanted: Boundary): boolean {
  if (granted === wanted) return true;
  if (granted === "run") return wanted === "edit";
  if (granted === "host") return wanted === "edit" || wanted === "run";
  return granted.startsWith("read:") && wanted.startsWith(`${granted}/`);
}
