/** `baton service`: has the system keep the daemon running. */
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Refusal } from "../../sync/refusal";
import { connectIfRunning, requestExit } from "../client/connect";
import { type Service, serviceOf } from "../host/daemon/service";
import { type Home, homeOf, makeHome } from "../host/home/home";
import { type Output, report } from "./print";

const NONE =
  "baton has no service for this system. To keep the daemon running, have Task Scheduler run `baton daemon --service` when you log on.";
const OTHERWISE = "Try again from a login session, or have another supervisor run: baton daemon --service";
const KEYS = "It has no keys: save one with baton setup, for tasks that start from other devices.";
const LINGER = "To have it run while you are logged out too: loginctl enable-linger";

/** `error` is unset if it succeeded. */
function runCommand(command: string[]): { output: string; error?: string } {
  const [program = ""] = command;
  if (!Bun.which(program)) return { output: "", error: `there is no ${program} here` };
  const { success, stdout, stderr } = Bun.spawnSync(command);
  const error = `${command.join(" ")}: ${stderr.toString().trim() || "it failed"}`;
  return { output: stdout.toString(), ...(!success && { error }) };
}

const isRunning = ({ query, running }: Service): boolean => running.test(runCommand(query).output);

/** Stops the daemon unless a task is under way, since a task's environment lives in the daemon's memory. */
async function stopIdleDaemon(home: Home): Promise<boolean> {
  const connection = await connectIfRunning(home);
  if (!connection) return true;
  const { tasks } = await connection.call("list", {});
  return !tasks.some(({ busy }) => busy) && requestExit(connection, true);
}

async function install(service: Service, home: Home): Promise<string> {
  const { file, text, kept, withheld } = service;
  // Check this before stopping the daemon, or paired devices would be left with none.
  const { error: unreachable } = runCommand(service.probe);
  if (unreachable)
    throw new Refusal(`No service manager answers (${unreachable}), so nothing was changed. ${OTHERWISE}`);
  const wasInstalled = existsSync(file);
  if (wasInstalled && readFileSync(file, "utf8") === text && isRunning(service))
    return `The service ${service.name} is installed and running already.`;
  makeHome(home);
  appendFileSync(home.log, "", { mode: 0o600 });
  const isFree = await stopIdleDaemon(home);
  if (wasInstalled && !isFree && isRunning(service))
    throw new Refusal("Changing the service restarts the daemon, and a task is under way. Try again when it is done.");
  if (wasInstalled) runCommand(service.stop);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
  for (const command of service.start) {
    const { error } = runCommand(command);
    if (error) throw new Refusal(`${file} is written, but the service did not start (${error}). ${OTHERWISE}`);
  }
  return [
    `The service ${service.name} now keeps the daemon running, from each login. Its file is ${file}.`,
    ...(isFree ? [] : ["A task is under way, so the present daemon stays. The service takes over when that stops."]),
    `From this shell it keeps ${kept.join(", ")}. Install it again to change them.`,
    ...withheld.map((name) => `It does not keep ${name}, which holds a password.`),
    KEYS,
    ...(process.platform === "linux" ? [LINGER] : []),
  ].join("\n");
}

function uninstall(service: Service): string {
  if (!existsSync(service.file)) return "No service was installed.";
  const { error } = runCommand(service.stop);
  if (error && isRunning(service)) throw new Refusal(`The service did not stop (${error}). Try that by hand.`);
  rmSync(service.file);
  return "The service is removed. Commands start the daemon when they need it, and its tasks then go on.";
}

function status(service: Service): string {
  if (!existsSync(service.file)) return "No service is installed. Add one with: baton service install";
  const state = isRunning(service) ? "running" : "not running. Start it with: baton service install";
  return `The service ${service.name} (${service.file}) is ${state}`;
}

export async function service(action: "install" | "uninstall" | "status", options: Output): Promise<void> {
  const home = homeOf(process.env);
  const found = serviceOf(home, process.env);
  if (!found) throw new Refusal(NONE);
  const text = await { install, uninstall, status }[action](found, home);
  const installed = existsSync(found.file);
  report(
    options,
    { name: found.name, file: found.file, installed, running: installed && isRunning(found) },
    () => text,
  );
}

/** Whether a service will restart the daemon after `baton daemon stop`. */
export function isKeptRunning(home: Home): boolean {
  const found = serviceOf(home, process.env);
  return found !== undefined && existsSync(found.file) && isRunning(found);
}
