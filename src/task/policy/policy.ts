/** May this call run, must it ask, or is it out of bounds? */
import { type Boundary, includes, isFullAccess, type Need } from "../boundary";
import type { Limit } from "../records";
import type { Grant, Trust } from "../state";

export const GRANT_IDLE_MS = 24 * 3_600_000;

export type Verdict =
  | { is: "forbidden"; limit: Limit }
  | { is: "ask"; boundary: Boundary; grantable: boolean }
  | { is: "allowed"; grants: Grant[] };

export type Mode = "safe" | "ask" | "auto";

export const liveGrants = (trust: Trust, now: number): Grant[] =>
  now - trust.activeAt < GRANT_IDLE_MS ? trust.grants : [];

export const grantsInForce = (trust: Trust, now: number): Grant[] => (trust.safe ? [] : liveGrants(trust, now));

/** Those that the user has not given again since. */
export const suspendedGrants = ({ suspended, grants }: Trust): Grant[] =>
  [...new Map(suspended?.grants.map((grant) => [grant.boundary, grant])).values()].filter(
    ({ boundary }) => !grants.some((held) => held.boundary === boundary),
  );

export function modeOf(trust: Trust, now: number): Mode {
  if (trust.safe) return "safe";
  return liveGrants(trust, now).some(({ boundary }) => boundary === "run") ? "auto" : "ask";
}

export type Constraints = Pick<Trust, "readOnly" | "forbid">;

/** Commands may still run, but see the workspace read-only. */
export const isReadOnly = (constraints: Constraints): boolean =>
  constraints.readOnly || constraints.forbid.includes("edit");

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
  if (!boundary.startsWith("read:")) return undefined;
  return forbid.find(
    (limit) => limit === "read" || limit === "outside" || (isFolder(limit) && includes(limit, boundary)),
  );
}

const isFolder = (limit: Limit): limit is `read:${string}` => limit.startsWith("read:");

export function judge(trust: Trust, need: Need, now: number): Verdict {
  // A program can read whatever it is pointed at, so either ban rules out all commands.
  const implied: Boundary[] = need.command ? ["run", "read"] : [];
  const limit =
    [...need.boundaries, ...implied].map((boundary) => limitOn(trust, boundary)).find(Boolean) ??
    need.cautions.find((caution) => trust.forbid.includes(caution));
  if (limit) return { is: "forbidden", limit };

  const effects = need.boundaries.filter((boundary) => boundary !== "read");
  const held = grantsInForce(trust, now);
  const grantFor = (wanted: Boundary) => held.find(({ boundary }) => includes(boundary, wanted));
  const missing = effects.find((boundary) => !grantFor(boundary) || need.redefined !== undefined);
  if (need.cautions.length > 0) return { is: "ask", boundary: missing ?? need.boundaries[0], grantable: false };
  if (missing) return { is: "ask", boundary: missing, grantable: !trust.safe };
  if (trust.safe && need.command) return { is: "ask", boundary: "run", grantable: false };
  return { is: "allowed", grants: effects.flatMap((boundary) => grantFor(boundary) ?? []) };
}
