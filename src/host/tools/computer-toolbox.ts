/** A run's tools on a computer, baton's own or an outside agent's, before a model and an environment are added. */
import type { Toolbox } from "../../agent/ports";

export type ComputerToolbox = Omit<Toolbox, "model" | "environment"> & {
  sandbox: string | null;
  /** Says that the model has been asked for a first reply, which may well be a command. */
  expectCommand?(writes: boolean): void;
  /** Why tools that were set up are missing. */
  faults(): string[];
};
