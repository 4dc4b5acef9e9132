/** Real folders and repositories for the workspace tests. */
// Needs: git
import { afterAll } from "bun:test";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** Returns a maker of folders, all of which go when the test file ends. */
export function folders(): (files?: Record<string, string>) => string {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "baton-tree-")));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  return (files = {}) => fill(mkdtempSync(join(root, "f")), files);
}

export function fill(folder: string, files: Record<string, string>): string {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

export function sh(folder: string, script: string): string {
  const identity = { NAME: "Test", EMAIL: "test@example.com" };
  const env = Object.entries(identity).flatMap(([key, value]) => [
    [`GIT_AUTHOR_${key}`, value],
    [`GIT_COMMITTER_${key}`, value],
  ]);
  const { exitCode, stdout, stderr } = Bun.spawnSync(["bash", "-ec", script], {
    cwd: folder,
    env: { ...Object.fromEntries(env), PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", LC_ALL: "C" },
  });
  if (exitCode !== 0) throw new Error(`${script}\n${stderr}`);
  return stdout.toString("latin1");
}

export const COMMIT_ALL = "git init -qb main; git add -A; git commit -qm first";

/** Every name, kind, executable bit, link target and content outside .git, by tools that share no code with baton. */
export const picture = (folder: string): string =>
  sh(
    folder,
    `find . -name .git -prune -o -print0 | sort -z | while IFS= read -rd '' p; do
       if [ -L "$p" ]; then echo "$p -> $(readlink "$p")"
       elif [ -d "$p" ]; then echo "$p/"
       else echo "$p $([ -x "$p" ] && echo x) $(cksum < "$p")"; fi
     done`,
  );
