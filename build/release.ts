/** Writes the files of a release: an archive for each platform, the install script, and their checksums. */
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { buildBinary, release as published } from "./binary";
import { executable, type Target } from "./targets";

const SUMS = "SHA256SUMS";

/** tar.gz, since every one of these systems can unpack that as it comes. */
export function archive(target: Target, binaryFolder: string, release: string): void {
  const file = join(release, `baton-${target.name}.tar.gz`);
  const owner = ["--owner=0", "--group=0", "--numeric-owner"];
  const { success, stderr } = Bun.spawnSync([
    "tar",
    ...owner,
    "-czf",
    file,
    "-C",
    binaryFolder,
    executable("baton", target),
  ]);
  if (!success) throw new Error(`${file} could not be written: ${stderr}`);
}

/** In the form that `sha256sum -c` reads. */
export async function writeChecksums(release: string): Promise<void> {
  let sums = "";
  for (const name of readdirSync(release)
    .sort()
    .filter((each) => each !== SUMS))
    sums += `${Bun.CryptoHasher.hash("sha256", await Bun.file(join(release, name)).bytes(), "hex")}  ${name}\n`;
  await Bun.write(join(release, SUMS), sums);
}

/** The binaries themselves stay in a folder each, beside `release`. */
export async function buildRelease(targets: readonly Target[], dist: string, url = ""): Promise<void> {
  const release = join(dist, "release");
  published.url = url;
  rmSync(release, { recursive: true, force: true });
  mkdirSync(release, { recursive: true });
  for (const target of targets) {
    const folder = join(dist, target.name);
    await buildBinary(target, join(folder, executable("baton", target)), "machine code");
    archive(target, folder, release);
    console.log(`Built ${target.name}.`);
  }
  const script = await Bun.file(join(import.meta.dir, "../install.sh")).text();
  await Bun.write(
    join(release, "install.sh"),
    script.replace("from=''", () => `from=${Bun.$.escape(url)}`),
  );
  await writeChecksums(release);
  console.log(`The release is in ${release}.`);
}
