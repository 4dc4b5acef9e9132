/** What `bun run real` downloads, at pinned versions, into the user's cache folder. */
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import envPaths from "env-paths";

export const VERSIONS = { llama: "9222", ollama: "0.24.0", litellm: "1.108.22" };
export const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac";
export const PROJECT = "semver@7.7.2";

const { cache } = envPaths("baton-real", { suffix: "" });
/** A name holds its version, so another version gets another folder. Ollama crashes in a prefix that has llama.cpp's ggml. */
export const FOLDERS = {
  llama: join(cache, `llama.cpp-${VERSIONS.llama}`),
  ollama: join(cache, `ollama-${VERSIONS.ollama}`),
  litellm: join(cache, `litellm-${VERSIONS.litellm}`),
  weights: join(cache, `weights-${REVISION}`),
  gguf: join(cache, `gguf-${REVISION}`),
  project: join(cache, PROJECT),
};

/** Returns what the command printed. Throws with all of its output if it fails. */
export async function run(command: string[], options: { cwd?: string; env?: Record<string, string> } = {}) {
  const child = Bun.spawn(command, { ...options, stderr: "pipe" });
  const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  if (code !== 0) throw new Error(`${command.join(" ")} exited with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

/** Has `make` create the folder, unless an earlier run got to the end of that. */
export async function once(folder: string, make: (folder: string) => Promise<unknown>): Promise<void> {
  const stamp = `${folder}.done`;
  if (existsSync(stamp) && existsSync(folder)) return;
  console.log(`Installing ${folder}`);
  for (const path of [stamp, folder]) rmSync(path, { recursive: true, force: true });
  mkdirSync(cache, { recursive: true });
  await make(folder);
  writeFileSync(stamp, "");
}

function conda(prefix: string, ...packages: string[]) {
  if (!Bun.which("micromamba"))
    throw new Error("micromamba is not on the PATH. It installs llama.cpp, Ollama and Python from conda-forge.");
  return run(["micromamba", "create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge", ...packages]);
}

export async function install(): Promise<void> {
  await once(FOLDERS.llama, (folder) => conda(folder, `llama.cpp=${VERSIONS.llama}=cpu*`));
  await once(FOLDERS.ollama, (folder) => conda(folder, `ollama=${VERSIONS.ollama}=cpu*`));
  await once(FOLDERS.litellm, async (folder) => {
    await conda(folder, "python=3.12", "pip");
    const packages = [`litellm[proxy]==${VERSIONS.litellm}`, "huggingface-hub==1.33.0"];
    await run([join(folder, "bin/python"), "-m", "pip", "install", "--quiet", "--no-compile", ...packages]);
  });
  await once(FOLDERS.weights, (folder) =>
    run([join(FOLDERS.litellm, "bin/hf"), "download", MODEL, "--revision", REVISION, "--local-dir", folder]),
  );
  await once(FOLDERS.project, async (cwd) => {
    mkdirSync(cwd);
    const archive = await run(["npm", "pack", "--silent", PROJECT], { cwd });
    await run(["tar", "-xzf", archive.trim(), "--strip-components=1"], { cwd });
    rmSync(join(cwd, archive.trim()));
  });
}
