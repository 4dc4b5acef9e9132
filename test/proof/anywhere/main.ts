/** Runs one trial of reaching devices from anywhere. test/proof/anywhere.test.ts starts it in fresh namespaces. */
import { deepEqual, equal, match, ok } from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { archive, writeChecksums } from "../../../build/release";
import { targetNamed } from "../../../build/targets";
import { startLogind } from "../../support/logind";
import { call } from "../../support/model";
import { startSshd } from "../../support/ssh-host";
import { BINARY, type TestDevice, until, world } from "../../support/world";
import { type Namespace, openInternet, PATH, publicHost, router, sh, startAcme } from "./internet";

const VM = "203.0.113.10";
const CERTIFICATE_SECONDS = 16;

/** A program that runs in the namespace of the process that NAMESPACE names. */
const launchers = mkdtempSync(join(tmpdir(), "baton-launchers-"));
function launcher(name: string, program: string): string {
  writeFileSync(join(launchers, name), `#!/bin/sh\nexec nsenter --target "$NAMESPACE" --net "${program}" "$@"\n`, {
    mode: 0o755,
  });
  return join(launchers, name);
}

await using w = await world({ command: [launcher("baton", BINARY)] });
const modelUrl = openInternet(w);
const deviceIn = (name: string, { pid }: Namespace, more = {}) =>
  w.device(name, { NAMESPACE: String(pid), ANTHROPIC_BASE_URL: modelUrl, ...more });
const entry = async (on: TestDevice, name: string) =>
  (await on.json(["devices", "--all"])).find((one) => one.name === name);
const linked = (on: TestDevice, name: string) =>
  until(async () => (await entry(on, name))?.online, `${on.name} links to ${name}`);

async function openVm(more: Record<string, string> = {}) {
  const host = await publicHost("vm", VM);
  const vm = deviceIn("vm", host);
  const variables = { HOME: vm.userHome, BATON_HOME: vm.home, BATON_AGENT: "none", ...more };
  const sshd = await startSshd(w.folder(), { address: VM, port: 22, variables, inside: host.inside });
  return { host, vm, sshd };
}

/** A browser that trusts the issuer with this certificate. */
async function openPhone(certificate: string, { pid }: Namespace) {
  const issuer = new X509Certificate(certificate).publicKey.export({ type: "spki", format: "der" });
  const profile = w.folder();
  const browser = await chromium.launchPersistentContext(profile, {
    executablePath: launcher("chromium", Bun.which("chromium") ?? ""),
    env: { PATH, HOME: profile, NAMESPACE: String(pid) },
    args: ["--disable-gpu", `--ignore-certificate-errors-spki-list=${Bun.SHA256.hash(issuer, "base64")}`],
    viewport: { width: 360, height: 740 },
    reducedMotion: "reduce",
  });
  const page = await browser.newPage();
  const sees = (text: string) => page.getByText(text).first().waitFor();
  const tap = (name: string) => page.getByRole("button", { name, exact: true }).click();
  const follow = (name: string) => page.getByRole("link", { name }).click();
  return { browser, page, sees, tap, follow };
}

const TRIALS: Record<string, () => Promise<void>> = {
  async group() {
    const acme = await startAcme(w.folder(), VM, 3600);
    const trust = { NODE_EXTRA_CA_CERTS: acme.trusted };
    const { host, vm, sshd } = await openVm(trust);
    const [cafe, home, mobile] = [await router(1), await router(2), await router(3)];
    const laptop = deviceIn("laptop", await cafe("laptop", 2), { BATON_SSH: sshd.command(), ...trust });
    const desktop = deviceIn("desktop", await home("desktop", 2), trust);
    const capture = join(w.folder(), "vm.pcap");
    const tcpdump = Bun.spawn(
      [...host.inside, "tcpdump", "-Z", "root", "-U", "-i", "any", "-w", capture, "not port 22 or less 600"],
      { env: { PATH }, stderr: "ignore" },
    );
    const { browser, page, sees, tap, follow } = await openPhone(acme.issuer, await mobile("phone", 2));

    // Five commands and one scan.
    await laptop.ok(["add", "vm"]);
    equal(sh("ss -Hltun", host.inside).trim().split("\n").length, 1, "a port is open besides sshd's");
    match(
      (await laptop.run(["serve", "vm", "--acme", acme.directory, "--yes"])).stderr,
      /act as the phone[\s\S]*public logs.\n$/,
    );
    await desktop.ok(["join", (await laptop.json(["pair"])).link]);
    const { link, reaches } = await laptop.json(["pair"]);
    await page.goto(link);
    deepEqual([new URL(link).origin, reaches], [`https://${VM}`, ["laptop", "vm", "desktop"]]);
    for (const name of ["laptop", "desktop", "vm"]) await sees(`Connected to ${name}`);

    const write = (path: string) => call("write", { path, content: "marmalade" });
    w.model.script(write("a.txt"), write("b.txt"), write("c.txt"), "Done.");
    const task = await laptop.start("Make marmalade", { cwd: w.repo() });
    equal((await vm.run(["approve", (await laptop.asked(task)).id])).code, 1);
    await follow("Make marmalade");
    await tap("Allow once");
    await laptop.when(task, ({ steps, asks }) => steps[0]?.outcome === "ok" && asks.length > 0);
    await follow("Details");
    await tap("Hand off to desktop");
    await page.getByRole("dialog").getByRole("button", { name: "Confirm" }).click();
    await tap("Back");
    await sees("Change this file on desktop?");
    await tap("Allow for this task");
    const { workspace = "", steps, grants } = await desktop.reaches(task, "done");
    deepEqual(
      steps.map(({ device }) => device),
      ["laptop", "desktop", "desktop"],
    );
    deepEqual([readFileSync(join(workspace, "a.txt"), "utf8"), grants.length], ["marmalade", 1]);
    equal((await entry(desktop, "phone")).through, (await entry(desktop, "vm")).key);

    await desktop.kill();
    match(await laptop.ok(["revoke", "phone"]), /vm has cut it off too.\ndesktop has not confirmed/);
    await laptop.kill();
    await until(async () => (await entry(desktop, "phone")).status === "revoked");
    await desktop.when(task, (view) => view.grants.length === 0);
    await sees("has revoked this phone");
    await browser.close();

    tcpdump.kill();
    await tcpdump.exited;
    ok(
      readFileSync(capture).length > 100_000 && !readFileSync(capture).includes("marmalade"),
      "the VM's traffic holds the task",
    );
    equal(sh(`grep -rli --exclude=baton marmalade ${vm.home} ${vm.userHome} || true`), "");
    deepEqual(await vm.json(["ls"]), []);
  },

  async standby() {
    const acme = await startAcme(w.folder(), VM, 3600);
    const trust = { NODE_EXTRA_CA_CERTS: acme.trusted };
    const { vm, sshd } = await openVm(trust);
    using logind = await startLogind(w.root);
    const variables = { BATON_SSH: sshd.command(), DBUS_SYSTEM_BUS_ADDRESS: logind.address, ...trust };
    const laptop = deviceIn("laptop", await (await router(1))("laptop", 2), variables);
    const { browser, page, sees, tap, follow } = await openPhone(acme.issuer, await (await router(2))("phone", 2));
    match(await laptop.ok(["add", "vm", "--yes"]), /as a worker/);
    await laptop.ok(["serve", "vm", "--acme", acme.directory, "--yes"]);
    await page.goto((await laptop.json(["pair"])).link);
    await sees("Connected to vm");
    await laptop.ok(["standby", "vm", "--auto", "--yes"]);

    const cwd = w.repo();
    const write = (path: string) => call("write", { path, content: path });
    w.model.script(write("a.txt"), write("b.txt"), "Done.");
    const task = await laptop.start("Make marmalade", { cwd });
    await follow("Make marmalade");
    await tap("Allow once");
    await laptop.when(task, ({ steps, asks, follows }) => steps[0]?.outcome === "ok" && asks.length > 0 && follows);
    await logind.suspend();
    await laptop.kill();
    await sees("laptop went to sleep, so the task went on at vm");
    await sees("Change this file on vm?");
    await tap("Allow once");
    await vm.reaches(task, "done");

    logind.resume();
    await linked(laptop, "vm");
    await tap("Bring back to laptop");
    await laptop.when(task, ({ owner, status }) => owner === "laptop" && status === "done");
    for (const name of ["a.txt", "b.txt"]) equal(readFileSync(join(cwd, name), "utf8"), name);
    await browser.close();
  },

  async certificates() {
    const acme = await startAcme(w.folder(), VM, CERTIFICATE_SECONDS);
    const trust = { NODE_EXTRA_CA_CERTS: acme.trusted };
    const vm = deviceIn("vm", await publicHost("vm", VM), trust);
    const laptop = deviceIn("laptop", await (await router(1))("laptop", 2), trust);
    const serve = (address: string) => vm.run(["serve", "--address", address, "--acme", acme.directory, "--yes"]);
    const served = (name = VM) =>
      new X509Certificate(
        sh(`openssl s_client -connect ${VM}:443 -servername ${name} </dev/null 2>/dev/null | openssl x509`),
      );
    match((await serve("203.0.113.101")).stderr, /gave no certificate for 203.0.113.101/);
    equal((await serve(VM)).code, 0);
    const first = served();
    ok(first.checkIP(VM));
    await w.pair(vm, laptop);
    equal((await laptop.json(["pair"])).route.url, `https://${VM}`);
    await vm.kill();
    await linked(vm, "laptop");
    await until(() => served().serialNumber !== first.serialNumber, "a renewed certificate");
    ok((await entry(vm, "laptop")).online);
    equal((await serve("baton.example.org")).code, 0);
    ok(served("baton.example.org").checkHost("baton.example.org"));
    await vm.ok(["serve", "--off"]);
    equal((await vm.json(["pair"])).route.kind, "loopback");
  },

  async ssh() {
    const { host, vm, sshd } = await openVm();
    const cafe = await (await router(1))("laptop", 2);
    const laptop = deviceIn("laptop", cafe, { BATON_SSH: sshd.command() });
    const installed = join(vm.userHome, ".local/lib/baton/baton");
    const refusal = async (pattern: RegExp, env = {}) => {
      match((await laptop.run(["add", "vm"], { env })).stderr, pattern);
      deepEqual([readdirSync(vm.userHome), existsSync(vm.home)], [[], false]);
    };
    await refusal(/could not log in to vm/, { BATON_SSH: `${sshd.command()} -o PubkeyAuthentication=no` });
    for (const [options, pattern] of [
      ["size=20m", /has 21 MB free/],
      ["noexec", /not mounted noexec/],
    ] as const) {
      sh(`mount -t tmpfs -o ${options} home ${vm.userHome}`);
      await refusal(pattern);
      sh(`umount ${vm.userHome}`);
    }

    w.model.script(call("write", { path: "a.txt", content: "a" }), "Done.");
    const task = await laptop.start("write", { cwd: w.repo() });
    await laptop.asked(task);
    match((await laptop.run(["handoff", task, "--to", "vm"])).stderr, /If it is an ssh host, add --yes/);
    await laptop.ok(["handoff", task, "--to", "vm", "--yes"]);
    const { asks } = await laptop.when(task, (view) => view.asks[0]?.device === "vm");
    const daemon = await vm.pid();
    await laptop.kill();
    equal(await vm.pid(), daemon, "the daemon ended with the connection");
    await linked(laptop, "vm");
    await laptop.ok(["approve", asks[0].id]);
    await laptop.reaches(task, "done");
    equal(sh("ss -Hltun", host.inside).trim().split("\n").length, 1, "a port is open besides sshd's");

    // The host restarts with an earlier build, which says so and is replaced.
    await laptop.kill();
    await vm.kill();
    rmSync(installed);
    writeFileSync(installed, "#!/bin/sh\necho baton-link 1; cat >/dev/null\n", { mode: 0o755 });
    await linked(laptop, "vm");
    equal(Bun.file(installed).size, Bun.file(BINARY).size);

    const { key } = await entry(laptop, "vm");
    await laptop.ok(["revoke", "vm"]);
    match(await laptop.ok(["add", "vm", "--role", "steer"]), /vm is linked over ssh, as steer/);
    ok((await laptop.json(["devices"])).every((one) => one.key !== key));
  },

  /** The host says that it is of another platform, whose "binary" is a script that runs this one. */
  async release() {
    const programs = w.folder();
    const claim = (processor: string) =>
      writeFileSync(join(programs, "uname"), `#!/bin/sh\ntest $1 = -s && echo Linux || echo ${processor}\n`, {
        mode: 0o755,
      });
    const { vm, sshd } = await openVm({ PATH: `${programs}:${PATH}` });
    const laptop = deviceIn("laptop", await (await router(1))("laptop", 2), { BATON_SSH: sshd.command() });
    const failure = async (...flags: string[]) => (await laptop.run(["add", "vm", ...flags])).stderr;
    claim("riscv64");
    match(await failure(), /vm is Linux on riscv64/);
    const other = targetNamed(process.arch === "x64" ? "linux-arm64" : "linux-x64");
    claim(other.arch === "x64" ? "x86_64" : "aarch64");
    match(await failure(), /Give --from/);

    const [built, release] = [w.folder({ baton: `#!/bin/sh\nexec "${BINARY}" "$@"\n` }), w.folder({ SHA256SUMS: "" })];
    archive(other, built, release);
    match(await failure("--from", release), /does not match its checksum/);
    deepEqual(readdirSync(vm.userHome), []);
    await writeChecksums(release);
    match(await laptop.ok(["add", "vm", "--from", release, "--yes", "--no-key"]), /as a worker[\s\S]*no model yet/);
  },

  async lan() {
    const home = await router(1);
    const moving = await home("laptop", 2);
    const [laptop, desktop] = [deviceIn("laptop", moving), deviceIn("desktop", await home("desktop", 3))];
    await w.pair(laptop, desktop, "--listen", "192.168.1.2:7600");
    sh("ip address delete 192.168.1.2/24 dev eth0; ip address add 192.168.1.77/24 dev eth0", moving.inside);
    const { id } = await laptop.json(["exec", "--detach", "--json", "--", "echo", "moved"]);
    await desktop.reaches(id, "done");
    match(await laptop.ok(["devices"]), /address: http:\/\/192\.168\.1\.77:7600/);
  },
};

await TRIALS[process.argv[2]]().finally(() => rmSync(launchers, { recursive: true }));
await w.close();
console.log("passed");
// The servers that the trial started end with its process namespace.
process.exit(0);
