/** npm runs this before it packs baton, and when it installs from git. It needs only Node, and builds dist/baton. */
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

// `bun install` runs it too, and has no need of a binary. The build's own install runs no scripts, or this would loop.
if (!process.env.npm_config_user_agent?.startsWith("bun/")) {
  const bun = `bun@${JSON.parse(readFileSync("package.json", "utf8")).engines.bun}`;
  // These come from the outer `npm install -g` or `npm pack --dry-run`, and would keep npx from getting Bun.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^npm_config_(global|location|dry_run|ignore_scripts)$/i.test(name),
    ),
  );
  // Standard output is npm's: `npm pack` prints the tarball's name there.
  const { status } = spawnSync(`npx --yes ${bun} run build --if-changed`, {
    env,
    shell: true,
    stdio: ["ignore", 2, 2],
  });
  process.exit(status ?? 1);
}
