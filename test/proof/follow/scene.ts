/** A laptop that follows to a desk, a phone, and the user's git host and registry. */
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { connectIfRunning } from "../../../src/client/connect";
import { homeOf } from "../../../src/host/home/home";
import type { TaskView } from "../../../src/task/view/view";
import { forge, TOKEN } from "../../support/forge";
import { startLogind } from "../../support/logind";
import { pairPhone } from "../../support/phone";
import { Relay } from "../../support/relay";
import { type TestDevice, until, world, writeFiles } from "../../support/world";
import type { Project } from "./projects";

export type Scene = Awaited<ReturnType<typeof openScene>>;

export async function openScene(project: Project) {
  const stack = new AsyncDisposableStack();
  const w = stack.use(await world());
  const hosting = w.folder();
  const servers = stack.use(forge(hosting, project.tarballs));
  const logind = stack.use(await startLogind(w.root));
  const laptop = w.device("laptop", { ...servers.variables, DBUS_SYSTEM_BUS_ADDRESS: logind.address });
  const desk = w.device("desk", servers.variables);
  for (const { userHome } of [laptop, desk])
    writeFiles(userHome, {
      ".gitconfig": "[user]\nname = test\nemail = test@example.invalid\n[credential]\nhelper = store\n",
      ".git-credentials": `https://ada:${TOKEN}@git.test\n`,
      ".npmrc": `registry=https://npm.test/\ncafile=${servers.variables.SSL_CERT_FILE}\nfetch-retries=0\naudit=false\nfund=false\nupdate-notifier=false\n`,
    });
  const relay = await Relay.between(desk, laptop);
  const phone = stack.use(await pairPhone(w, desk));
  const grants = ["run", "secret:.env", "network:npm.test"].flatMap((boundary) => ["--allow", boundary]);
  await laptop.ok(["standby", "desk", "--auto", ...grants, "--yes"]);
  return { w, hosting, logind, laptop, desk, relay, phone, [Symbol.asyncDispose]: () => stack.disposeAsync() };
}

/** As `baton show`, but with no process to start, since it is polled. Undefined if the device lacks the task. */
export async function viewOn({ env }: TestDevice, task: string): Promise<TaskView | undefined> {
  const connection = await connectIfRunning(homeOf(env));
  return connection
    ?.call("show", { task })
    .catch(() => undefined)
    .finally(() => connection.close());
}

export function viewWhen(device: TestDevice, task: string, check: (view: TaskView) => unknown, ms = 120_000) {
  const satisfied = async () => {
    const view = await viewOn(device, task);
    if (view && check(view)) return view;
    await Bun.sleep(100);
    throw new Error(JSON.stringify(view && [view.headline, view.notice, view.steps.slice(-2), view.asks]));
  };
  return until(satisfied, `${check} on ${device.name}`, ms);
}

/** Stops a daemon and all that it has started, as a suspend does. Returns what wakes them. */
export async function freeze(device: TestDevice): Promise<() => void> {
  const stopped = [Number(await device.pid())];
  const signal = (name: string, ids: number[]) => spawnSync("kill", [`-${name}`, ...ids.map(String)]);
  for (const id of stopped) {
    signal("STOP", [id]);
    const { stdout } = spawnSync("ps", ["-o", "pid=", "--ppid", String(id)], { encoding: "utf8" });
    stopped.push(...stdout.split(/\s+/).filter(Boolean).map(Number));
  }
  return () => void signal("CONT", stopped);
}

export const linesOf = (file: string): string[] => readFileSync(file, "utf8").trimEnd().split("\n");
