/** Loads the executing code when a task first needs it. Until then this is all that the page has of a host. */
import { Refusal } from "../../sync/refusal";
import { Signal } from "../../sync/signal";
import type { Device } from "../agent/device/device";
import type { Host } from "../agent/ports";
import { concerns } from "../task/ownership";
import { Masker } from "../task/policy/secrets";
import type { Runner } from "./host";
import type { Database } from "./platform/database";
import { keep, OWNER_PARTS } from "./platform/parts";
import { pickedKey } from "./preferences";
import { loadLanguage, say } from "./wording";

export const ATTACHMENTS = "/attachments";
const ASK_MS = 60 * 60_000;
/** The page reloads itself no more often than this. */
const RELOAD_MS = 60_000;

type Code = typeof import("./host");
export type Loaded = Code & { runner: Runner };

/** The owner words a task's records, in whichever language the task takes on. */
const fetchCode = async (): Promise<Code> =>
  (await Promise.all([import("./host"), loadLanguage("ko"), loadLanguage("zh")]))[0];

export class Owning {
  readonly changed = new Signal();
  readonly host: Host;
  loaded: Loaded | undefined;
  private loading: Promise<Loaded> | undefined;
  private readonly device = Promise.withResolvers<Device>();
  private readonly waiting = new Set<string>();

  constructor(
    private readonly database: Database,
    private readonly closed: AbortSignal,
  ) {
    const abilities = async () => (await this.load()).runner.abilities;
    this.host = {
      masker: new Masker(),
      askMs: () => ASK_MS,
      offers: async () => false,
      toolbox: async (...all) => (await abilities()).toolbox(...all),
      preview: async (...all) => (await abilities()).preview(...all),
      modelFor: async (...all) => (await abilities()).modelFor(...all),
      mover: async () => (await abilities()).mover(),
      handoffChecks: async () => (await abilities()).handoffChecks(),
      // The tools read it from the task's blobs.
      attach: async (_, name) => `${ATTACHMENTS}/${name.replaceAll("/", "_")}`,
      async erase(task, what) {
        if (what === "history") await database.forget(task, pickedKey(task));
      },
    };
  }

  /** Opens the device's tasks. If it owns any, it can answer for them before its first link is made. */
  async open(device: Device): Promise<void> {
    const { taskCache, key, platform } = device;
    const start = () => this.load().catch((error) => platform.report("loading the code that runs tasks", error));
    let isOpen = false;
    taskCache.touched.on(({ id, state }) => {
      if (this.loaded || !concerns(state, key)) return;
      this.waiting.add(id);
      if (isOpen) void start();
    });
    await taskCache.open();
    this.device.resolve(device);
    isOpen = true;
    if (this.waiting.size > 0 || device.list().some(({ owner }) => owner === key)) await start();
  }

  load(): Promise<Loaded> {
    this.loading ??= this.start().catch((error) => {
      this.loading = undefined;
      throw error;
    });
    return this.loading;
  }

  private async start(): Promise<Loaded> {
    const device = await this.device.promise;
    const code = await fetchCode().catch((cause) => {
      // After an upgrade the computer serves only the new version's code, and a reload brings the new page.
      const isDue = Date.now() - Number(sessionStorage.getItem("reloaded")) > RELOAD_MS;
      if (isDue) sessionStorage.setItem("reloaded", String(Date.now()));
      if (isDue && device.network?.mesh.links.size) location.reload();
      throw Object.assign(new Refusal(say.cannotLoad), { cause });
    });
    const { mesh } = await device.connect();
    this.loaded = { ...code, runner: new code.Runner(device, mesh, this.database, this.host, this.closed) };
    this.changed.emit();
    for (const id of this.waiting) await device.taskCache.with(id, (task) => device.taskCache.touched.emit(task));
    keep(...OWNER_PARTS).catch((error) => console.error("keeping the code that runs tasks", error));
    return this.loaded;
  }
}
