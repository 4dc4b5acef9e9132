/** A handoff against rsync over ssh, both on loopback or both on a slow path. Each round checks that the files arrived. */
import { ok, strictEqual } from "node:assert";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { connectIfRunning } from "../../src/client/connect";
import { homeOf } from "../../src/host/home/home";
import { isSecretPath } from "../../src/task/policy/paths";
import type { TaskView } from "../../src/task/view/view";
import { freePort } from "../support/port";
import { until } from "../support/until";
import { type Agent, BATON, baton, PROMPT, Seat } from "./agents";
import type { Figures } from "./figures";
import type { InstantModel } from "./model";
import { PROJECT } from "./project";
import { slowPath } from "./slow-path";

const ROOT = resolve(import.meta.dir, "../..");
const TREE = join(ROOT, "node_modules");
const MIN_FILES = 10_000;
const CHANGED_FILES = 10;
const SSHD = "/usr/sbin/sshd";
const SSH_PORT = 2222;
const WAIT_MS = 300_000;

const sh = (seat: Seat, script: string) => seat.run(["bash", "-ec", script]);

/** Makes the folder, and returns the files to which a line is added before the repeat. */
type Fill = (seat: Seat, folder: string) => Promise<string[]>;

/** Removes the few files that would make baton leave something behind, and returns the rest. */
function filesOf(folder: string): string[] {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name).slice(folder.length + 1))
    .filter((path) => !path.startsWith(".git/"));
  const isRemoved = (path: string) => isSecretPath(path) || path.endsWith(".gitignore");
  for (const path of paths.filter(isRemoved)) rmSync(join(folder, path));
  return paths.filter((path) => !isRemoved(path)).sort();
}

function someScripts(paths: string[]): string[] {
  const scripts = paths.filter((path) => /\.(js|ts|py|go|rs|c|java)$/.test(path));
  return Array.from(
    { length: CHANGED_FILES },
    (_, n) => `${scripts[Math.floor((n * scripts.length) / CHANGED_FILES)]}`,
  );
}

const nodeModules: Fill = async (seat, folder) => {
  await sh(seat, `cp -r '${TREE}' '${folder}'`);
  const paths = filesOf(folder);
  ok(paths.length >= MIN_FILES, `${TREE} has only ${paths.length} files`);
  return someScripts(paths);
};

const clone: Fill = async (seat, folder) => {
  await seat.run(["git", "clone", "-q", "--no-local", PROJECT, folder]);
  return someScripts(filesOf(folder));
};

export const tree = (_: Agent, model: InstantModel) => compare(model, "node_modules", nodeModules);
export const farTree = (_: Agent, model: InstantModel) => compare(model, "node_modules, far", nodeModules, true);
export const farClone = (_: Agent, model: InstantModel) => compare(model, "A clone, far", clone, true);

export const gigabyte = (_: Agent, model: InstantModel) =>
  compare(model, "1 GB file", async (seat, folder) => {
    await sh(seat, `mkdir '${folder}'; head -c 1G /dev/urandom > '${folder}/large'`);
    return ["large"];
  });

/** `isFar`: over the slow path, where rsync compresses. */
async function compare(model: InstantModel, label: string, fill: Fill, isFar = false) {
  await using laptop = await Seat.open(baton, model.url);
  await using desk = await Seat.open(baton, model.url);
  const folder = join(laptop.root, "tree");
  const change = `for f in '${(await fill(laptop, folder)).join("' '")}'; do echo changed >> "$f"; done`;
  writeFileSync(join(folder, "note"), "A note.\n");
  const rsync = await withRsync(desk, folder, change, isFar);
  const own = await withBaton(model, laptop, desk, folder, change, isFar);
  return {
    [`${label}: first handoff, ms`]: own.first,
    [`${label}: first rsync, ms`]: rsync.first,
    [`${label}: first, baton ÷ rsync`]: own.first / rsync.first,
    [`${label}: repeat handoff, ms`]: own.repeat,
    [`${label}: repeat rsync, ms`]: rsync.repeat,
    [`${label}: repeat, baton ÷ rsync`]: own.repeat / rsync.repeat,
    [`${label}: then approval to first command, ms`]: own.command,
    [`${label}: peak memory of a daemon, MB`]: own.megabytes,
  } satisfies Figures;
}

async function withRsync(seat: Seat, folder: string, change: string, isFar: boolean) {
  if (!existsSync(SSHD) || !Bun.which("rsync")) throw new Error("Install rsync and openssh-server.");
  const own = (name: string) => join(seat.root, name);
  for (const key of ["host", "user"]) await seat.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", own(key)]);
  writeFileSync(own("known"), `* ${readFileSync(own("host.pub"))}`);
  const settings = [
    `ListenAddress 127.0.0.1:${SSH_PORT}`,
    `HostKey ${own("host")}`,
    `AuthorizedKeysFile ${own("user.pub")}`,
    `SetEnv HOME=${seat.env.HOME}`,
    "AuthenticationMethods publickey",
    "StrictModes no",
    "PermitUserRC no",
    "PidFile none",
  ];
  writeFileSync(own("sshd_config"), settings.join("\n"));
  mkdirSync("/run/sshd", { recursive: true });
  await using _ = Bun.spawn([SSHD, "-D", "-E", own("sshd.log"), "-f", own("sshd_config")], { env: seat.env });
  using path = isFar ? await slowPath(SSH_PORT) : undefined;
  const ssh = `ssh -F none -p ${path?.port ?? SSH_PORT} -i ${own("user")} -o IdentitiesOnly=yes -o BatchMode=yes -o UserKnownHostsFile=${own("known")}`;
  await until(() => sh(seat, `${ssh} 127.0.0.1 true`), "sshd", 10_000);

  const copy = async (from: string, to: string) => {
    await seat.run(["sync"]);
    return (await seat.run(["rsync", isFar ? "-az" : "-a", "-e", ssh, `${from}/`, `127.0.0.1:${to}/`])).ms;
  };
  const first = await copy(folder, own("copy"));
  await sh(seat, `cd '${own("copy")}'; ${change}`);
  const repeat = await copy(own("copy"), folder);
  await seat.run(["diff", "-r", "--no-dereference", folder, own("copy")]);
  return { first, repeat };
}

/**
 * Each handoff is asked for while a command runs. The time is from that command's last line until the model hears the
 * result of a `read` on the other device, which is the only kind of step that needs no new approval there.
 */
async function withBaton(
  model: InstantModel,
  laptop: Seat,
  desk: Seat,
  folder: string,
  change: string,
  isFar: boolean,
) {
  const json = async (seat: Seat, ...args: string[]) => JSON.parse((await seat.run([BATON, ...args, "--json"])).stdout);
  const when = (seat: Seat, check: (view: TaskView) => unknown) =>
    until(async () => [await json(seat, "show", task)].find(check), String(check), WAIT_MS);
  const held = (work: string) =>
    baton.shell(
      `echo $EPOCHREALTIME; ${work}; touch ready; until rm go 2>&-; do sleep 0.01; done; rm ready; echo $EPOCHREALTIME`,
    );
  const read = { calls: [{ name: "read", args: { path: "note" } }] };
  const turns = [held("true"), read, held(change), read];
  const heard: number[] = [];
  model.begin((turn) => {
    heard[turn] = Date.now();
    return turns[turn] ?? { text: "Done." };
  });
  for (const [name, { env, root }] of Object.entries({ laptop, desk }))
    Object.assign(env, { BATON_DEVICE: name, BATON_HOME: join(root, "baton") });
  const port = freePort();
  using path = isFar ? await slowPath(port) : undefined;
  const route = path ? ["--listen", `127.0.0.1:${port}`, "--url", path.url] : [];
  await json(desk, "join", (await json(laptop, "pair", ...route)).link);
  const started = await sh(laptop, `cd '${folder}'; '${BATON}' run --auto --detach --json '${PROMPT}'`);
  const task: string = JSON.parse(started.stdout).id;

  const handOff = async (from: Seat, workspace: string, to: string) => {
    await until(() => existsSync(join(workspace, "ready")), "the command", WAIT_MS);
    const moved = json(from, "handoff", task, "--to", to);
    await when(from, ({ status }) => status === "moving");
    await from.run(["sync"]);
    writeFileSync(join(workspace, "go"), "");
    return (await moved).workspace;
  };
  const there = await handOff(laptop, folder, "desk");
  await until(() => heard[2]);
  const { asks } = await when(desk, (view) => view.asks.length > 0);
  const approved = Date.now();
  await json(desk, "approve", asks[0].id);
  strictEqual(await handOff(desk, there, "laptop"), folder);
  await until(() => heard[4]);
  const { steps }: TaskView = await when(laptop, ({ status }) => status === "done");
  strictEqual(`${steps.map(({ device, outcome }) => `${device} ${outcome}`)}`, "laptop ok,desk ok,desk ok,laptop ok");
  await laptop.run(["diff", "-r", "--no-dereference", "--exclude=.git", folder, there]);

  const clock = (step: number, line: number) => Number(steps[step]?.output?.split("\n")[line]) * 1000;
  return {
    first: Number(heard[2]) - clock(0, 1),
    repeat: Number(heard[4]) - clock(2, 1),
    command: clock(2, 0) - approved,
    megabytes: Math.max(await peakOf(laptop), await peakOf(desk)),
  };
}

async function peakOf({ env }: Seat): Promise<number> {
  const connection = await connectIfRunning(homeOf(env));
  const hello = await connection?.call("hello", {});
  connection?.close();
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${hello?.pid}/status`, "utf8"))?.[1]) / 1024;
}
