// Needs: npm registry
import { expect, test } from "bun:test";
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { version } from "../../../package.json";
import { git, type World, world } from "../../support/world";

const ROOT = join(import.meta.dir, "../../..");
const INSTALL_MS = 400_000;

/** Runs npm with this machine's settings for its registry, and with no Bun on the PATH. */
async function npm(w: World, cwd: string, ...words: string[]): Promise<string> {
  const bin = w.folder();
  const node = realpathSync(Bun.spawnSync(["node", "-p", "process.execPath"]).stdout.toString().trim());
  for (const name of ["npm", "npx"]) symlinkSync(Bun.which(name) ?? name, join(bin, name));
  symlinkSync(node, join(bin, "node"));
  const PATH = `${bin}:/usr/bin:/bin`;
  expect(Bun.which("bun", { PATH })).toBeNull();
  const settings = Object.entries(process.env).filter(([name]) =>
    /^(HOME|NODE_EXTRA_CA_CERTS|SSL_CERT_FILE)$|_proxy$|_config_(registry|cafile)$/i.test(name),
  );
  const child = Bun.spawn([join(bin, "npm"), ...words, "--prefer-offline", "--no-audit", "--no-fund"], {
    cwd,
    env: { ...Object.fromEntries(settings), PATH },
    stderr: "pipe",
  });
  const [status, stdout, stderr] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
  if (status !== 0) throw new Error(`npm ${words.join(" ")}: ${stderr}`);
  return stdout.trim();
}

async function installAndUse(w: World, source: string, remove: string): Promise<void> {
  const prefix = w.folder();
  await npm(w, w.folder(), "install", "-g", "--prefix", prefix, source);
  rmSync(remove, { recursive: true });
  const binary = join(prefix, "bin", "baton");
  expect(realpathSync(binary)).toStartWith(prefix);
  // A library belongs in devDependencies, since the binary holds it.
  expect(existsSync(join(prefix, "lib/node_modules/baton/node_modules"))).toBe(false);
  const laptop = w.device("laptop");
  w.model.script("Installed.");
  expect(await laptop.ok(["--version"], { binary })).toBe(`${version}\n`);
  expect(await laptop.ok(["run", "say it"], { binary })).toContain("Installed.");
}

test.concurrent(
  "npm installs a working baton from a tarball that it packed",
  async () => {
    await using w = await world();
    const folder = w.folder();
    const tarball = await npm(w, ROOT, "pack", "--silent", "--pack-destination", folder);
    expect(readdirSync(folder)).toEqual([tarball]);
    await installAndUse(w, join(folder, tarball), folder);
  },
  INSTALL_MS,
);

test.concurrent(
  "npm installs a working baton from a git URL",
  async () => {
    await using w = await world();
    const copy = w.repo();
    for (const path of git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"))
      if (path && existsSync(join(ROOT, path))) cpSync(join(ROOT, path), join(copy, path));
    // Machine code is most of a build's time, and the binary of every other test is built that way.
    const manifest = join(copy, "package.json");
    writeFileSync(manifest, readFileSync(manifest, "utf8").replace(" --aot", ""));
    git(copy, "add", "-A");
    git(copy, "commit", "-qm", "The work tree");
    await installAndUse(w, `git+file://${copy}`, copy);
  },
  INSTALL_MS,
);
