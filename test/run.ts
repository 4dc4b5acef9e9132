/**
 * `bun run test [FILTER...]` offers to install missing programs, builds, and runs every test file that this machine can
 * run, or those whose path holds a FILTER. It ends by saying what it left out, and why. Under CI=true it leaves nothing
 * out, and an unmet need is a failure.
 *
 *   --yes      install without asking
 *   --quick    only the fast tests, which need no binary, sandbox, root or network
 */
import { join } from "node:path";
import { parseArgs } from "node:util";
import { isMissingProgram, needsOf, PACKAGES, whyUnmet } from "./support/needs";

/** They need the binary, or take many seconds. */
const NOT_QUICK = /^test\/(e2e|proof|fuzz|host\/(history|transfer))\b/;

const { values, positionals: filters } = parseArgs({
  options: { yes: { type: "boolean" }, quick: { type: "boolean" } },
  allowPositionals: true,
});
const isCi = process.env.CI === "true";
process.chdir(join(import.meta.dir, ".."));

const run = (...command: string[]): boolean =>
  Bun.spawnSync(command, { stdio: ["inherit", "inherit", "inherit"] }).success;

function offerToInstall(programs: string[]): void {
  const packages = [...new Set(programs.flatMap((program) => PACKAGES[program]?.split(" ") ?? program))];
  const sudo = process.getuid?.() === 0 ? [] : ["sudo"];
  if (packages.length === 0 || ![...sudo, "apt-get"].every((program) => Bun.which(program))) return;
  const question = `Some tests need programs that are missing. Run: ${[...sudo, "apt-get", "install", ...packages].join(" ")}?`;
  if (!values.yes && !(process.stdin.isTTY && process.stdout.isTTY && confirm(question))) return;
  const apt = [...sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"];
  if (run(...apt, "update")) run(...apt, "install", "-y", "--no-install-recommends", ...packages);
}

const files = [...new Bun.Glob("test/**/*.test.ts").scanSync()]
  .sort()
  .filter((path) => filters.length === 0 || filters.some((filter) => path.includes(filter)))
  .map((path) => ({ path, needs: needsOf(path) }))
  .filter(({ path, needs }) => !values.quick || !(NOT_QUICK.test(path) || needs.includes("sandbox")));
if (files.length === 0) throw new Error(`No test file's path holds ${filters.join(" or ")}.`);

const needs = [...new Set(files.flatMap((file) => file.needs))];
if (!values.quick) offerToInstall(needs.filter(isMissingProgram));

/** Each cause, with the files that it holds back. */
const unmet = new Map<string, Set<string>>();
for (const need of needs) {
  const cause = whyUnmet(need);
  const paths = files.flatMap((file) => (file.needs.includes(need) ? file.path : []));
  if (cause) unmet.set(cause, new Set([...(unmet.get(cause) ?? []), ...paths]));
}
const chosen = files.filter(({ path }) => isCi || ![...unmet.values()].some((paths) => paths.has(path)));

const bun = process.execPath;
const prepare = values.quick ? ["install", "--frozen-lockfile", "--ignore-scripts", "--silent"] : ["run", "build"];
const passed =
  chosen.length > 0 &&
  run(bun, ...prepare) &&
  run(bun, "test", "--parallel=3", "--timeout", "180000", ...chosen.map(({ path }) => `./${path}`));

if (chosen.length < files.length)
  console.error(`\n${files.length - chosen.length} of ${files.length} test files were not run.`);
for (const [cause, paths] of unmet)
  console.error(`\n${isCi ? "Failed" : "Not run"}, because ${cause}:\n  ${[...paths].join("\n  ")}`);
process.exit(passed && !(isCi && unmet.size > 0) ? 0 : 1);
