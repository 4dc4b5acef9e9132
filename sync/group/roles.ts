/** The roles, and the one function that says what each may do. */
import * as z from "zod/mini";

/** From the least trusted to the most. */
export const ROLES = ["worker", "view", "steer", "admin"] as const;
export const Role = z.enum(ROLES);
export type Role = z.infer<typeof Role>;

export type Standing = Role | "unpaired" | "revoked" | "expired";

const ALLOWED_TO = {
  /** Connect, forward, and sync the tasks that it has a part in. */
  link: ["worker", "view", "steer", "admin"],
  /** Run a task that is handed to it. */
  execute: ["worker", "steer", "admin"],
  /** See every task that is not private. */
  view: ["view", "steer", "admin"],
  /** Start, approve, stop, hand off and take over tasks. */
  steer: ["steer", "admin"],
  /** Admit, change and revoke devices. */
  manage: ["admin"],
} satisfies Record<string, Role[]>;

export type Action = keyof typeof ALLOWED_TO;

export const may = (standing: Standing, action: Action): boolean =>
  ALLOWED_TO[action].some((role) => role === standing);

/** What one device lets another do. With `member`, that holds for the whole group. */
export const PassTerms = z.object({ role: Role, expires: z.nullable(z.number()), member: z.optional(z.boolean()) });
export type PassTerms = z.infer<typeof PassTerms>;
