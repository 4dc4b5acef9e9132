/** What each platform's sandbox provides. */

import type { Runner } from "../shell/bash-worker";
import type { Environment } from "../shell/environment";
import type { PrivateHome } from "../shell/shell";
import type { Layout } from "./layout";
import type { Room } from "./linux/namespace";

export interface Backend {
  /** Set while its runners share one. */
  readonly room?: Promise<Room>;
  start(layout: Layout, network: boolean, environment: Environment): Promise<Runner>;
  home(environment: Environment): Promise<PrivateHome>;
  /** Drops what its runners shared. `start` still works afterwards. */
  close(): Promise<void>;
}

export interface Verdict {
  name: "bubblewrap" | "Seatbelt" | null;
  advice?: string;
}
