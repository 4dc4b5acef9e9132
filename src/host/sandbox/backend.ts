/** What each platform's sandbox provides. */

import type { BashWorker } from "../shell/bash-worker";
import type { Environment } from "../shell/environment";
import type { PrivateHome } from "../shell/shell";
import type { Layout } from "./layout";
import type { TaskNamespace } from "./linux/namespace";

export interface Backend {
  /** Set while its workers share one. */
  readonly room?: Promise<TaskNamespace>;
  start(layout: Layout, network: boolean, environment: Environment): Promise<BashWorker>;
  home(environment: Environment): Promise<PrivateHome>;
  /** Drops what its workers shared. `start` still works afterwards. */
  close(): Promise<void>;
}

export interface Verdict {
  name: "bubblewrap" | "Seatbelt" | null;
  advice?: string;
}
