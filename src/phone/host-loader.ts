/** The phone's `Host` port. It is a stub that loads the code under host/ when a task first needs to run here. */

import { memoize } from "../../sync/memoize";
import { Refusal } from "../../sync/refusal";
import { Signal } from "../../sync/signal";
import type { Device } from "../agent/device/device";
import type { Host } from "../agent/ports";
import { concerns } from "../task/ownership";
import { Masker } from "../task/policy/secrets";
import { ATTACHMENTS } from "./host/paths";
import type { PhoneRuntime } from "./host/runtime";
import { importPart, keep, OWNER_PARTS } from "./lazy-parts";
import type { Database } from "./platform/database";
import { reloadOnce } from "./platform/reload";
import { pickedKey } from "./preferences";
import { loadSecretShapes } from "./secret-shapes";
import { labels } from "./wording";

const ASK_MS = 60 * 60_000;

export class HostLoader {
  /** Settles once the masker knows the shapes of secrets, which what the user sends should wait for. */
  masking: Promise<void> | undefined;
  readonly changed = new Signal();
  readonly host: Host;
  runtime: PhoneRuntime | undefined;
  private readonly device = Promise.withResolvers<Device>();
  private readonly waiting = new Set<string>();

  constructor(
    private readonly database: Database,
    private readonly closed: AbortSignal,
  ) {
    const ports = async () => (await this.load()).ports;
    this.host = {
      masker: new Masker(),
      askMs: () => ASK_MS,
      offers: async () => false,
      toolbox: async (...all) => (await ports()).toolbox(...all),
      preview: async (...all) => (await ports()).preview(...all),
      route: async (...all) => (await ports()).route(...all),
      models: async (...all) => (await ports()).models(...all),
      mover: async () => (await ports()).mover(),
      files: async (state) =>
        state.term.owner === (await this.device.promise).key ? (await ports()).files(state) : undefined,
      fileAnswers: async () => (await ports()).fileAnswers(),
      handoffChecks: async () => (await ports()).handoffChecks(),
      // The tools read it from the task's blobs.
      attach: async (_, name) => `${ATTACHMENTS}/${name.replaceAll("/", "_")}`,
      async erase(task, what) {
        if (what === "history") await database.forget(task, pickedKey(task));
      },
    };
  }

  /** Opens the device's tasks. If it owns any, the runtime loads now, so that it can answer as soon as a link opens. */
  async open(device: Device): Promise<void> {
    const { taskCache, key, platform } = device;
    const start = () => this.load().catch((error) => platform.report("loading the code that runs tasks", error));
    let isOpen = false;
    taskCache.touched.on(({ id, state }) => {
      if (this.runtime || !concerns(state, key)) return;
      this.waiting.add(id);
      if (isOpen) void start();
    });
    await taskCache.open();
    this.device.resolve(device);
    isOpen = true;
    this.masking = loadSecretShapes().catch((error) => console.error("loading the rules for secrets", error));
    if (this.waiting.size > 0 || device.list().some(({ owner }) => owner === key)) await start();
  }

  readonly load = memoize((): Promise<PhoneRuntime> => this.start());

  private async start(): Promise<PhoneRuntime> {
    const device = await this.device.promise;
    const loading = Promise.all([importPart("owning", () => import("./host/runtime")), loadSecretShapes()]);
    const [code] = await loading.catch((cause) => {
      // After an upgrade the computer serves only the new version's code, and a reload brings the new page.
      if (device.network?.mesh.links.size) reloadOnce();
      throw Object.assign(new Refusal(labels.cannotLoad), { cause });
    });
    const { mesh } = await device.connect();
    this.runtime = new code.PhoneRuntime(device, mesh, this.database, this.host, this.closed);
    this.changed.emit();
    for (const id of this.waiting) await device.taskCache.with(id, (task) => device.taskCache.touched.emit(task));
    keep(...OWNER_PARTS).catch((error) => console.error("keeping the code that runs tasks", error));
    return this.runtime;
  }
}
