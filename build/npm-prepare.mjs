/** npm runs this before it packs baton, and when it installs from git. It needs only Node, and builds dist/baton. */
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

const { name, engines } = JSON.parse(readFileSync("package.json", "utf8"));

/**
 * For `npm install -g GIT_URL`, npm prepares its clone with a second install, which is global too. That puts a link to
 * the clone where the package is about to be unpacked, and the clone is then deleted. npm would also unpack any
 * `dependencies` through the link meanwhile, which is one reason to have none: every library is inside the binary.
 */
function undoLinkToClone({ _PACOTE_NO_PREPARE_, npm_config_global_prefix = "" }) {
  const place = join(npm_config_global_prefix, process.platform === "win32" ? "" : "lib", "node_modules", name);
  if (!_PACOTE_NO_PREPARE_ || !existsSync(place) || realpathSync(place) !== realpathSync(".")) return;
  unlinkSync(place);
  mkdirSync(place);
}

/** The build's own install runs no scripts, or this would never end. */
function build() {
  // These come from the outer `npm install -g` or `npm pack --dry-run`, and would keep npx from getting Bun.
  const outer = /^npm_config_(global|location|dry_run|ignore_scripts)$/i;
  const env = Object.fromEntries(Object.entries(process.env).filter(([variable]) => !outer.test(variable)));
  // Standard output is npm's: `npm pack` prints the tarball's name there.
  return spawnSync(`npx --yes bun@${engines.bun} run build --if-changed`, {
    env,
    shell: true,
    stdio: ["ignore", 2, 2],
  });
}

// `bun install` runs it too, and has no need of a binary.
if (!process.env.npm_config_user_agent?.startsWith("bun/")) {
  undoLinkToClone(process.env);
  process.exit(build().status ?? 1);
}
