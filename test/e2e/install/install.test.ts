// Needs: curl
import { expect, test } from "bun:test";
import { chmodSync, copyFileSync, existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { archive, writeChecksums } from "../../../build/release";
import { targetNamed } from "../../../build/targets";
import { version } from "../../../package.json";
import { tour } from "../../support/tour";
import { BINARY, world, writeFiles } from "../../support/world";

const ROOT = join(import.meta.dir, "../../..");
const NOBODY = "65534";
const PROGRAMS = "bash sh cat grep tee sleep sync setsid git bwrap nsenter".split(" ");

test("the binary does the main job as a plain user, with no Node, Bun or node_modules in reach", async () => {
  const command: string[] = [];
  await using w = await world({ command });
  const binary = join(w.root, "baton");
  copyFileSync(BINARY, binary);
  const isRoot = process.getuid?.() === 0;
  const libraries = readdirSync("/usr/lib").filter((name) => /-linux-gnu$|^git-core$|^ld-/.test(name));
  const bare = [
    ...(isRoot ? ["setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups"] : []),
    ...["bwrap", "--dev", "/dev", "--bind", "/proc", "/proc", "--tmpfs", "/tmp", "--bind", w.root, w.root],
    ...["/etc/passwd", "/usr/lib64", ...libraries.map((name) => `/usr/lib/${name}`)].flatMap((path) => [
      "--ro-bind-try",
      path,
      path,
    ]),
    ...PROGRAMS.flatMap((name) => ["--ro-bind", realpathSync(Bun.which(name) ?? name), `/usr/bin/${name}`]),
    ...["bin", "lib", "lib64"].flatMap((name) => ["--symlink", `usr/${name}`, `/${name}`]),
    ...["--setenv", "PATH", "/usr/bin"],
  ];
  command.push(...bare, binary);
  const prepare = () => void (isRoot && Bun.spawnSync(["chown", "-R", `${NOBODY}:${NOBODY}`, w.root]));
  await tour(w, { prepare });

  const look =
    "echo $UID; shopt -s globstar nullglob; echo /{usr,etc,tmp}/**/{node,bun,node_modules}*/ /usr/bin/{node,bun}*";
  const seen = Bun.spawnSync([...bare, "bash", "-c", look], { cwd: "/" }).stdout.toString();
  expect(seen).toMatch(/^[1-9]\d*\n\n$/);
});

test("the install script installs a release from a server, and nothing whose checksum is wrong", async () => {
  await using w = await world();
  const target = targetNamed();
  const [release, built, to] = [w.folder(), w.folder(), join(w.folder(), "my bin")];
  // The real binary would take seconds to compress, at each of these steps.
  const pack = (script: string) => {
    writeFiles(built, { baton: `#!/bin/sh\n${script}\n` });
    chmodSync(join(built, "baton"), 0o755);
    archive(target, built, release);
  };
  using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch({ url }) {
      const path = join(release, new URL(url).pathname);
      return existsSync(path) ? new Response(Bun.file(path)) : new Response(null, { status: 404 });
    },
  });
  const { run } = w.device("laptop");
  const install = (...words: string[]) => run([join(ROOT, "install.sh"), "--to", to, ...words], { binary: "sh" });

  pack(`exec ${BINARY} "$@"`);
  await writeChecksums(release);
  expect(Bun.spawnSync(["sha256sum", "-c", "SHA256SUMS"], { cwd: release }).exitCode).toBe(0);
  expect(await install("--from", server.url.href)).toMatchObject({ code: 0, stdout: expect.stringContaining(version) });
  expect(await install("--from", release)).toMatchObject({ code: 0 });
  const installed = readFileSync(join(to, "baton"), "utf8");

  pack("echo altered");
  const refusals: [string[], number, string][] = [
    [["--from", server.url.href], 1, "does not match its checksum"],
    [["--from", `${server.url}elsewhere`], 1, "Could not get SHA256SUMS"],
    [[], 2, "--from"],
    [["--from"], 2, "Usage"],
  ];
  for (const [words, code, cause] of refusals)
    expect(await install(...words)).toMatchObject({ code, stderr: expect.stringContaining(cause) });
  pack("exit 1");
  await writeChecksums(release);
  expect((await install("--from", release)).stderr).toContain("does not run here");
  expect(readdirSync(to)).toEqual(["baton"]);
  expect(readFileSync(join(to, "baton"), "utf8")).toBe(installed);
});
