/** While tasks are to follow the standby, has the system announce each sleep, and releases them before it. */
import { messageOf, Refusal } from "../../../sync/refusal";
import { Signal, until } from "../../../sync/signal";
import type { Device } from "../../agent/device/device";
import type { Supervisor } from "../../agent/owner/supervisor";
import type { SleepWatch } from "../os/power/sleep-watch";
import type { Variables } from "../os/variables";

const RETRY_MS = 30_000;
/** macOS would wait for 30 s. logind waits for 5, unless it is set up otherwise. */
const RELEASE_MS = 10_000;
const READY_MS = 3000;

export class BeforeSleep {
  private readonly changed = new Signal();
  private watching: AbortController | undefined;
  /** Null once a sleep would be announced, or else why not. */
  private trouble: string | null | undefined;

  constructor(
    private readonly device: Pick<Device, "platform" | "taskCache">,
    private readonly supervisor: Supervisor,
    private readonly variables: Variables,
  ) {
    supervisor.standby.changed.on(() => this.review());
    this.review();
  }

  /** Why a sleep would come unannounced, so that tasks would move only when their leases ran out. */
  async obstacle(): Promise<string | null> {
    if (!this.watching) return null;
    const found = await until([this.changed], () => this.trouble, { clock: this.device.platform.clock, ms: READY_MS });
    return found === undefined ? "The system has not answered." : found;
  }

  private review(): void {
    if (!this.supervisor.standby.terms.auto) {
      this.watching?.abort();
      this.watching = this.trouble = undefined;
    } else if (!this.watching) {
      this.watching = new AbortController();
      void this.keepWatching(this.watching.signal);
    }
  }

  private async keepWatching(signal: AbortSignal): Promise<void> {
    const { supervisor } = this;
    const note = (trouble: string | null) => {
      if (!signal.aborted) this.trouble = trouble;
      this.changed.emit();
    };
    const watch: SleepWatch = {
      beforeSleep: () => Promise.race([supervisor.releaseLeased(), Bun.sleep(RELEASE_MS)]),
      afterWake: () => supervisor.checkAfterSleep(),
      onReady: () => note(null),
      until: signal,
    };
    while (!signal.aborted) {
      await this.watchSystem(watch).catch((error) => {
        if (this.trouble !== messageOf(error)) this.device.platform.report("watching for sleep", error);
        note(messageOf(error));
      });
      await Bun.sleep(RETRY_MS);
    }
  }

  private async watchSystem(watch: SleepWatch): Promise<void> {
    if (process.platform === "darwin") return (await import("../os/power/iokit")).watchIOKit(watch);
    if (process.platform !== "linux") throw new Refusal("baton gets no notice of a sleep on this system.");
    const { taskCache } = this.device;
    await taskCache.loadList();
    const workspaces = () => [...taskCache.summaries.values()].flatMap(({ workspace }) => workspace ?? []);
    return (await import("../os/power/logind")).watchLogind(this.variables, workspaces, watch);
  }
}
