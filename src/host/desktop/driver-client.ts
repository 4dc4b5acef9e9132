/**
 * The daemon's IPC client for the desktop driver. One driver serves all the tasks on a display, and exits when idle.
 */
import { Refusal } from "../../../sync/refusal";
import { homeOf } from "../home/home";
import { commandFor } from "../os/helper-process";
import type { Variables } from "../os/variables";
import type { DriverMethods, DriverResponse } from "./driver-process";

const IDLE_MS = 60_000;
/** A driver that has not answered this long after an abort is killed. */
const STOP_MS = 1000;
/** For everything but a step, which has limits of its own. */
const ANSWER_MS = 20_000;
/** The driver needs no more than these, and above all no keys. */
const NEEDED =
  /^(DISPLAY|XAUTHORITY|WAYLAND_DISPLAY|DBUS_SESSION_BUS_ADDRESS|XDG_(SESSION_(TYPE|ID)|RUNTIME_DIR)|HOME|PATH|LD_LIBRARY_PATH|BUN_TMPDIR|TMPDIR|TEMP|SystemRoot)$/;

const drivers = new Map<string, Driver>();

class Driver {
  private readonly child: Bun.Subprocess;
  private readonly waiting = new Map<number, { resolve(result: never): void; reject(error: Error): void }>();
  private lastId = 0;
  private idle: Timer | undefined;

  constructor(
    private readonly key: string,
    env: Variables,
  ) {
    this.child = Bun.spawn(commandFor("desktop-driver"), {
      env: { ...env, BATON_HOME: homeOf(process.env).root },
      stdio: ["ignore", "ignore", "inherit"],
      serialization: "json",
      ipc: ({ id, result, error, code }: DriverResponse) => {
        const call = this.waiting.get(id);
        // The user may fix the cause, and a process sees a new permission or library only when it starts.
        if (code === "unavailable") this.retire();
        if (error === undefined) call?.resolve(result);
        else call?.reject(new Refusal(error, code));
      },
      onExit: () => {
        this.retire();
        const lost = new Refusal("The connection to the display was lost. Check that it is running.", "lost");
        for (const call of this.waiting.values()) call.reject(lost);
      },
    });
  }

  async call(method: keyof DriverMethods, params: unknown, signal: AbortSignal): Promise<never> {
    signal.throwIfAborted();
    const id = ++this.lastId;
    let overdue: Timer | undefined;
    const abort = () => {
      overdue = setTimeout(() => this.child.kill("SIGKILL"), STOP_MS);
      if (!this.child.killed) this.child.send({ id, method: "abort" });
    };
    clearTimeout(this.idle);
    signal.addEventListener("abort", abort);
    try {
      return await new Promise<never>((resolve, reject) => {
        this.waiting.set(id, { resolve, reject });
        this.child.send({ id, method, params });
      });
    } finally {
      signal.removeEventListener("abort", abort);
      clearTimeout(overdue);
      this.waiting.delete(id);
      if (this.waiting.size === 0)
        this.idle = setTimeout(() => this.end(), drivers.get(this.key) === this ? IDLE_MS : 0);
    }
  }

  private retire(): void {
    if (drivers.get(this.key) === this) drivers.delete(this.key);
  }

  private end(): void {
    this.retire();
    this.child.kill();
  }
}

export function drive<M extends keyof DriverMethods>(
  variables: Variables,
  method: M,
  params: Parameters<DriverMethods[M]>[0],
  signal = AbortSignal.timeout(ANSWER_MS),
): Promise<Awaited<ReturnType<DriverMethods[M]>>> {
  const needed = Object.entries(variables).filter(([name]) => NEEDED.test(name));
  const key = JSON.stringify(needed.sort());
  const driver = drivers.get(key) ?? new Driver(key, Object.fromEntries(needed));
  drivers.set(key, driver);
  return driver.call(method, params, signal);
}
