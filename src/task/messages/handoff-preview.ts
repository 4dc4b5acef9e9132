/** What a task's owner finds out about a handoff before the user asks for it. Nothing is stored, and no file is sent. */
import * as z from "zod/mini";
import { Hash, TaskId } from "../../../sync/record";
import { Boundary, Environment } from "../records/values";

const Names = z.array(z.string());

/** `to` is a device's key. The rest is as in the handoff. */
export const PreviewQuery = z.object({
  task: TaskId,
  to: Hash,
  include: z.optional(Names),
  exclude: z.optional(Names),
  model: z.optional(z.string()),
});
export type PreviewQuery = z.infer<typeof PreviewQuery>;

/** The target's part. `objections` are why it would decline. */
export const TargetPreview = z.object({
  environment: z.optional(Environment),
  /** It has not been shown the task, as a worker is not, so its model and tools are not known. */
  isPartial: z.boolean(),
  objections: Names,
  /** The git filters, of those that the repository needs, that it has not set up. */
  filters: Names,
});
export type TargetPreview = z.infer<typeof TargetPreview>;

export const HandoffPreview = z.object({
  stays: Names,
  /** The secret files among those that stay. */
  secrets: Names,
  /** The ignored and secret files that go along. */
  included: Names,
  /** The command that would install the dependencies in a new folder, and the registries that it would ask for. */
  setup: z.optional(z.object({ command: z.string(), needs: z.array(Boundary) })),
  /** Unset if either device is a phone. Null if the target does not answer. */
  target: z.optional(z.nullable(TargetPreview)),
});
export type HandoffPreview = z.infer<typeof HandoffPreview>;
