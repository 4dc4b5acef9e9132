/** What every tool of a task is given: its workspace, home, environment and masker. */
import type { Masker } from "../../task/policy/secrets";
import type { Position } from "../../task/turns";
import type { Variables } from "../os/variables";
import type { Home } from "./home";

export interface ToolContext {
  task: string;
  /** A real, absolute path. */
  workspace: string;
  home: Home;
  /** Of the shell that started the task, or else the daemon's. It holds model keys, and is never stored. */
  variables: Variables;
  /** The secrets of a sub-agent's profile, which its commands are given. */
  credentials?: Record<string, string>;
  masker: Masker;
  /** The turn and the step that the task is at now. */
  position?(): Position;
  /** The id of a sub-agent, which has temporary folders and caches of its own. */
  run?: string;
}
