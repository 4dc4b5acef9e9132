/** Why a task is waiting for its model. It is part of the owner's presence, and is never stored. */
import * as z from "zod/mini";
import { Count } from "../../../sync/record";

export const ModelWait = z.object({
  model: z.string(),
  cause: z.enum(["silent", "limited", "failing", "unreachable", "unusable"]),
  /** How long the wait before the next attempt is, in all. */
  seconds: z.optional(Count),
  /** What the provider said. */
  detail: z.optional(z.string()),
});
export type ModelWait = z.infer<typeof ModelWait>;

/** By task. */
export const ModelWaits = z.record(z.string(), ModelWait);
export type ModelWaits = z.infer<typeof ModelWaits>;
