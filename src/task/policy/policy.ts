/** May this call run, must it ask, or is it out of bounds? */
import {
  type Boundary,
  cautionOf,
  includes,
  isCaution,
  isFullAccess,
  kindOf,
  type Need,
  nameIn,
  waives,
} from "../boundary";
import type { Limit } from "../records";
import type { Grant, Trust } from "../state";

export const GRANT_IDLE_MS = 24 * 3_600_000;

export type Verdict =
  | { is: "forbidden"; limit: Limit }
  /** `also`: the further hosts, files and so on that allowing it for the task would grant. */
  | { is: "ask"; boundary: Boundary; grantable: boolean; also?: Boundary[] }
  | { is: "allowed"; grants: Grant[] };

export type Mode = "safe" | "ask" | "auto" | "plan";

export const liveGrants = (trust: Trust, now: number): Grant[] =>
  now - trust.activeAt < GRANT_IDLE_MS ? trust.grants : [];

export const grantsInForce = (trust: Trust, now: number): Grant[] => (trust.safe ? [] : liveGrants(trust, now));

/** Those that the user has not given again since. */
export const suspendedGrants = ({ suspended, grants }: Trust): Grant[] =>
  [...new Map(suspended?.grants.map((grant) => [grant.boundary, grant])).values()].filter(
    ({ boundary }) => !grants.some((held) => held.boundary === boundary),
  );

export function modeOf(trust: Trust, now: number): Mode {
  if (trust.planning) return "plan";
  if (trust.safe) return "safe";
  return liveGrants(trust, now).some(({ boundary }) => boundary === "run") ? "auto" : "ask";
}

export type Constraints = Pick<Trust, "readOnly" | "forbid"> & Partial<Pick<Trust, "planning">>;

/** The constraints that last. What only plan mode rules out may be granted, for afterwards. */
export const lasting = ({ readOnly, forbid }: Constraints): Constraints => ({ readOnly, forbid });

/** Plan mode changes nothing elsewhere either. */
const NOT_WHILE_PLANNING: Limit[] = ["publish", "send"];

/** Commands may still run, but see the workspace read-only. */
export const isReadOnly = (constraints: Constraints): boolean =>
  constraints.readOnly || !!constraints.planning || constraints.forbid.includes("edit");

/** The constraint that rules a boundary out, if one does. */
export function limitOn(constraints: Constraints, boundary: Boundary): Limit | undefined {
  const { forbid } = constraints;
  if (forbid.includes(boundary)) return boundary;
  if ((boundary === "edit" || isFullAccess(boundary)) && isReadOnly(constraints)) return "edit";
  // Nothing can hold a program with full access to any constraint, but for a ban on the other kind of it.
  if (isFullAccess(boundary)) return forbid.find((limit) => limit !== "desktop");
  // Nor a server, whatever its hints say. A ban on another way of acting says nothing of this one.
  if (boundary.startsWith("mcp:"))
    return isReadOnly(constraints) ? "edit" : forbid.find((limit) => !/^(run$|host$|desktop$|mcp:)/.test(limit));
  if (boundary.startsWith("write:") && isReadOnly(constraints)) return "edit";
  return forbid.find((limit) => rulesOut(limit, boundary));
}

function rulesOut(limit: Limit, boundary: Boundary): boolean {
  const kind = kindOf(boundary);
  if (limit === cautionOf(boundary)) return true;
  if (limit === "read" || limit === "outside") return (kind === "read" || kind === "write") && boundary !== "read";
  if (limit === "network" && (kind === "login" || kind === "push")) return true;
  if (isCaution(limit)) return false;
  // A wider boundary would reach what is forbidden too. Only a folder that is read keeps the sandbox's own check.
  const wider = kind === "write" && limit.startsWith("read:") ? (`read:${nameIn(boundary)}` as const) : boundary;
  const isWider = nameIn(limit) !== "" && kind !== "read" && includes(wider, limit);
  return isWider || (limit !== "run" && limit !== "host" && includes(limit, wider));
}

/** The constraint that rules a call out. To forbid one secret, branch or folder forbids the caution of its kind. */
function limitOnNeed(trust: Trust, { boundaries, waivers = [], cautions, command }: Need): Limit | undefined {
  // A program can read whatever it is pointed at, so either ban rules out all commands.
  const implied: Boundary[] = command ? ["run", "read"] : [];
  return (
    [...boundaries, ...implied].map((boundary) => limitOn(trust, boundary)).find(Boolean) ??
    trust.forbid.find((limit) => cautions.some((caution) => caution === limit || caution === cautionOf(limit))) ??
    waivers.map((boundary) => limitOn(trust, boundary)).find(Boolean) ??
    cautions.find((caution) => trust.planning && NOT_WHILE_PLANNING.includes(caution))
  );
}

export const isOnline = (boundary: Boundary): boolean => /^(network|login)(:|$)/.test(boundary);

/** No sandbox can hold a program to reading what is at the other end of a connection, so in plan mode no grant covers one. */
const mayChangeElsewhere = ({ planning }: Trust, { boundaries, command }: Need): boolean =>
  !!planning && command && boundaries.includes("run") && boundaries.some(isOnline);

export function judge(trust: Trust, need: Need, now: number): Verdict {
  const limit = limitOnNeed(trust, need);
  if (limit) return { is: "forbidden", limit };

  if (mayChangeElsewhere(trust, need)) return { is: "ask", boundary: need.boundaries[0], grantable: false };

  const { waivers = [] } = need;
  const effects = need.boundaries.filter((boundary) => boundary !== "read");
  const held = grantsInForce(trust, now);
  const grantFor = (wanted: Boundary, covers = includes) => held.find(({ boundary }) => covers(boundary, wanted));
  const missing = effects.filter((boundary) => !grantFor(boundary) || need.redefined !== undefined);
  const unwaived = waivers.filter((waiver) => !grantFor(waiver, waives));
  // Undo does not reach another folder, so no card offers one. The user names it, with --add-dir or /allow.
  if (need.cautions.length > 0 && (waivers.length === 0 || unwaived.some((waiver) => waiver.startsWith("write:"))))
    return { is: "ask", boundary: missing[0] ?? need.boundaries[0], grantable: false };
  const [boundary, ...rest] = new Set([...unwaived, ...missing]);
  const also = rest.filter((other) => nameIn(other) !== "");
  if (boundary) return { is: "ask", boundary, grantable: !trust.safe, ...(also.length > 0 && { also }) };
  if (trust.safe && need.command) return { is: "ask", boundary: "run", grantable: false };
  const grants = [...effects.map((one) => grantFor(one)), ...waivers.map((one) => grantFor(one, waives))];
  return { is: "allowed", grants: [...new Set(grants)].filter((grant) => grant !== undefined) };
}
