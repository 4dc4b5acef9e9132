/** The state that the phone's host shares: the device, each task's workspace, and fetching files that are not here. */

import type { Link } from "../../../sync/link";
import { memoizeIn } from "../../../sync/memoize";
import type { Mesh } from "../../../sync/mesh";
import { Refusal } from "../../../sync/refusal";
import type { Device } from "../../agent/device/device";
import type { Named } from "../../agent/transfer/manifest";
import { MAX_PHONE_FILE_BYTES } from "../../agent/transfer/phone-files";
import { Remote } from "../../agent/transfer/source";
import type { Masker } from "../../task/policy/secrets";
import type { Database } from "../platform/database";
import { UserActions } from "./user-actions";
import { Workspace } from "./workspace";

export class HostContext {
  readonly userActions = new UserActions();
  private readonly workspaces = new Map<string, Promise<Workspace>>();

  constructor(
    readonly device: Device,
    readonly mesh: Mesh,
    private readonly database: Database,
    readonly masker: Masker,
    /** Aborts when another tab has taken over. */
    readonly closed: AbortSignal,
  ) {}

  workspace(task: string): Promise<Workspace> {
    return memoizeIn(this.workspaces, task, () => Workspace.open(this.database, task));
  }

  sourceOf({ arrival }: Workspace): { name: string; link: Link | undefined } {
    const key = arrival?.lender ?? "";
    return { name: this.device.roster.name(key), link: this.mesh.linkTo(key) };
  }

  /**
   * Fetches the files that the phone lacks from the computer that the task came from. A refusal names file and cause.
   */
  async fetchMissing(workspace: Workspace, files: Named[]): Promise<void> {
    const missing = workspace.missing(files);
    const [first] = missing;
    if (!first) return;
    const { name, link } = this.sourceOf(workspace);
    const notHere = (why: string, file = first) => new Refusal(`${file.name} is not on this phone. ${why}`);
    const away = () => notHere(`It is on ${name}, which is out of reach. It stays as it is there.`);
    const large = missing.find(({ size }) => size > MAX_PHONE_FILE_BYTES);
    if (large) throw notHere(`It is over the limit of ${MAX_PHONE_FILE_BYTES >> 20} MB, and stays on ${name}.`, large);
    if (!link || !workspace.arrival) throw away();
    const remote = new Remote(link, { task: workspace.task, manifest: workspace.arrival.list.hash });
    await workspace.fetch(missing, remote).catch((error) => {
      if (!link.isOpen) throw away();
      if (!(error instanceof Refusal && error.code === "changed")) throw error;
      throw notHere(
        `It has changed on ${name} since the task left. Hand the task back to use it.`,
        workspace.missing(files)[0],
      );
    });
  }
}
