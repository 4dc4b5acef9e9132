/**
 * The real systemd-logind on a D-Bus of its own, in a sandbox with a made-up /sys. Only systemd is a stand-in: where it
 * would suspend the computer, `suspend` returns.
 */
// Needs: dbus-daemon systemd-inhibit sandbox
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { createClient } from "@homebridge/dbus-native";
import { until } from "./until";

const SYSTEMD = { path: "/org/freedesktop/systemd1", interface: "org.freedesktop.systemd1.Manager" };
const LOGIND = {
  destination: "org.freedesktop.login1",
  path: "/org/freedesktop/login1",
  interface: "org.freedesktop.login1.Manager",
};
const JOB = `${SYSTEMD.path}/job/1`;

export type Logind = Awaited<ReturnType<typeof startLogind>>;

export async function startLogind(root: string) {
  const folder = join(root, "logind");
  mkdirSync(join(folder, "power"), { recursive: true });
  writeFileSync(join(folder, "power/state"), "mem\n");
  const address = `unix:path=${folder}/bus`;
  const policy =
    '<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>';
  writeFileSync(join(folder, "bus.conf"), `<busconfig><listen>${address}</listen>${policy}</busconfig>`);
  const env = { PATH: process.env.PATH, DBUS_SYSTEM_BUS_ADDRESS: address };
  const daemon = Bun.spawn(["dbus-daemon", `--config-file=${folder}/bus.conf`, "--print-address"], {
    env,
    stderr: "ignore",
  });
  await daemon.stdout.getReader().read();

  const bus = createClient({ busAddress: address, authMethods: ["EXTERNAL"] });
  bus.connection.on("error", () => {});
  const invoke = promisify(bus.invoke.bind(bus));
  let suspended = () => {};
  const answer = (
    path: string,
    name: string,
    member: string,
    signature: string,
    result: (...args: string[]) => unknown,
  ) => bus.setMethodCallHandler(path, name, member, [result, signature]);
  answer(SYSTEMD.path, SYSTEMD.interface, "Subscribe", "", () => null);
  answer(SYSTEMD.path, SYSTEMD.interface, "StartUnit", "o", () => {
    suspended();
    return JOB;
  });
  const unit = { name: "org.freedesktop.systemd1.Unit", properties: { LoadState: "s" } };
  bus.exportInterface({ LoadState: "loaded" }, `${SYSTEMD.path}/unit/suspend_2etarget`, unit);
  await promisify(bus.requestName.bind(bus))("org.freedesktop.systemd1", 0);

  const sandbox = `--unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc --tmpfs /run --dir /run/systemd
    --tmpfs /sys --ro-bind /sys/fs/cgroup /sys/fs/cgroup --bind ${folder}/power /sys/power`.split(/\s+/);
  const logind = Bun.spawn(["bwrap", ...sandbox, "/lib/systemd/systemd-logind"], {
    env: { ...env, SYSTEMD_LOG_TARGET: "console" },
    stderr: Bun.file(join(folder, "log")),
  });
  const call = (member: string, signature?: string, ...body: unknown[]) =>
    invoke({ ...LOGIND, member, signature, body });
  await until(() => call("ListInhibitors"), `logind to start. See ${folder}/log`);

  return {
    address,
    /** Each lock as what, who and mode. */
    locks: async (): Promise<string[]> =>
      (await call("ListInhibitors")).map(([what, who, , mode]: string[]) => `${what} ${who} ${mode}`),
    /** Returns when logind has announced the sleep, and every delay lock is gone or its 5 s are over. */
    async suspend(): Promise<void> {
      const { promise, resolve } = Promise.withResolvers<void>();
      suspended = resolve;
      await call("Suspend", "b", false);
      await promise;
    },
    resume: () =>
      bus.sendSignal(SYSTEMD.path, SYSTEMD.interface, "JobRemoved", "uoss", [1, JOB, "suspend.target", "done"]),
    [Symbol.dispose]() {
      bus.connection.stream.destroy();
      logind.kill("SIGKILL");
      daemon.kill();
    },
  };
}
