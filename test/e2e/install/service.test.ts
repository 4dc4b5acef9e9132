// Needs: systemd-analyze
import { expect, test } from "bun:test";
import { chmodSync, existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { held, MODEL_KEY } from "../../support/model";
import { BINARY, isAlive, until, type World, world } from "../../support/world";

/** A program that notes each of its calls. Tests may not reach this computer's own service manager or power settings. */
function standIn(w: World, name: string, script: string) {
  const folder = w.folder({ [name]: `#!/bin/sh\necho "$*" >> "$0.calls"\n${script}\n` });
  chmodSync(join(folder, name), 0o755);
  const read = (suffix: string) => readFileSync(join(folder, `${name}.${suffix}`), "utf8").trim();
  return {
    folder,
    PATH: `${folder}:${process.env.PATH}`,
    read,
    wasCalled: () => existsSync(join(folder, `${name}.calls`)),
  };
}

const SYSTEMCTL = `case $2 in
  enable) touch "$0.on" ;;
  disable) rm "$0.on" ;;
  is-active) [ -e "$0.on" ] && echo active || { echo inactive; exit 3; } ;;
esac`;

test("a service is installed as a unit that systemd accepts, with no key in it, and removed again", async () => {
  await using w = await world();
  const systemctl = standIn(w, "systemctl", SYSTEMCTL);
  const home = join(w.root, "100% my $home");
  const laptop = w.device("laptop", { PATH: systemctl.PATH, BATON_HOME: home });
  await laptop.ok(["ls"]);
  expect(await laptop.json(["service"])).toMatchObject({ installed: false, running: false });

  const { name, file, ...state } = await laptop.json(["service", "install"]);
  expect(state).toEqual({ installed: true, running: true });
  expect(file).toBe(join(laptop.userHome, ".config/systemd/user", name));
  expect(systemctl.read("calls")).toContain(`--user daemon-reload\n--user enable --now ${name}`);
  expect(await laptop.pid()).toBeUndefined();
  const unit = readFileSync(file, "utf8");
  expect(unit).toContain(`ExecStart="${BINARY}" daemon --service\n`);
  expect(unit).toContain(`Environment="BATON_HOME=${w.root}/100%% my $home"\n`);
  expect(unit).not.toContain(MODEL_KEY);
  expect(statSync(join(home, "daemon.log")).mode & 0o777).toBe(0o600);
  const env = { PATH: process.env.PATH, HOME: laptop.userHome, XDG_RUNTIME_DIR: w.folder() };
  const verdict = Bun.spawnSync(["systemd-analyze", "--user", "--man=no", "verify", file], { env });
  expect([verdict.exitCode, verdict.stderr.toString()]).toEqual([0, ""]);

  expect(await laptop.ok(["service", "install"])).toContain("already");
  await laptop.ok(["ls"]);
  expect(await laptop.ok(["daemon", "stop"])).toContain("baton service uninstall");
  expect(await laptop.json(["service", "uninstall"])).toMatchObject({ installed: false, running: false });
  expect(systemctl.read("calls")).toContain(`--user disable --now ${name}`);
  expect(existsSync(file)).toBe(false);
});

test("with no service manager to reach, installing says so and what to do", async () => {
  await using w = await world();
  const { PATH } = standIn(w, "systemctl", "echo Failed to connect to bus >&2; exit 1");
  const laptop = w.device("laptop", { PATH });
  await laptop.ok(["ls"]);
  const daemon = await laptop.pid();
  const { code, stderr } = await laptop.run(["service", "install"]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/Failed to connect to bus.*baton daemon --service/);
  expect(await laptop.pid()).toBe(daemon);
  expect(await laptop.json(["service"])).toMatchObject({ installed: false });
});

test("a service's daemon leaves a running one alone, and takes over when that ends", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const { id } = JSON.parse(await laptop.ok(["exec", "--json", "--detach", "sleep", "600"]));
  await laptop.when(id, ({ steps }) => steps[0]?.outcome === "running");
  const first = await laptop.pid();
  const service = laptop.spawn(["daemon", "--service"]);
  await until(() => service.stdout.includes("Waiting"));
  expect(await laptop.pid()).toBe(first);
  await laptop.kill();
  await until(async () => (await laptop.pid()) === service.child.pid);
});

test("a running task holds off sleep until it ends or its daemon dies, and no task can supply the program", async () => {
  await using w = await world();
  const script = 'echo $$ > "$0.pid"; shift 3; exec "$@"';
  const [planted, inhibit] = [standIn(w, "systemd-inhibit", script), standIn(w, "systemd-inhibit", script)];
  const laptop = w.device("laptop", { PATH: `${planted.folder}:${inhibit.PATH}` });
  const holder = () =>
    until(() => Number(inhibit.read("pid")) && isAlive(Number(inhibit.read("pid"))) && Number(inhibit.read("pid")));

  const thinking = held("Thinking", ".");
  w.model.script(thinking);
  await laptop.start("think", { cwd: planted.folder });
  const first = await holder();
  expect(inhibit.read("calls")).toStartWith("--what=idle:sleep --who=baton");
  thinking.release();
  await until(() => !isAlive(first));

  await laptop.ok(["exec", "--detach", "sleep", "600"]);
  const second = await holder();
  await laptop.kill();
  await until(() => !isAlive(second));
  expect(planted.wasCalled()).toBe(false);
});
