/** The interface that each platform's sandbox implements: bubblewrap on Linux, Seatbelt on macOS. */

import type { BashWorker } from "../shell/bash-worker";
import type { Environment } from "../shell/environment";
import type { PrivateHome } from "../shell/shell";
import type { Layout } from "./layout";
import type { TaskNamespace } from "./linux/namespace";

export interface Backend {
  /** On Linux, the namespaces that its workers share, while they exist. */
  readonly namespace?: Promise<TaskNamespace>;
  start(layout: Layout, network: boolean, environment: Environment): Promise<BashWorker>;
  home(environment: Environment): Promise<PrivateHome>;
  /** Drops what its workers shared. `start` still works afterwards. */
  close(): Promise<void>;
}

export interface ProbeResult {
  name: "bubblewrap" | "Seatbelt" | null;
  advice?: string;
}
