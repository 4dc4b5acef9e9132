/**
 * `bun run projects [NAME...]` installs, builds, tests and commits real projects, once with no sandbox and once as an
 * agent's task under `--auto`, and prints the table in docs/tested.md. Run it as an ordinary user, with the projects'
 * tools on PATH. It downloads their packages. `--from URL` names another place to clone from, such as a mirror, and
 * `--verbose` prints what the agent is shown.
 */
import { chmodSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { call, type ModelRequest, type Turn } from "../support/model";
import { type TestDevice, type World, world, writeFiles } from "../support/world";
import { PROJECTS, type Project } from "./projects";

const MAX_ASKS = 2;
const STEP_SECONDS = 600;
/** How this machine finds its tools and reaches its registries. */
const INHERITED =
  /^((https?|no)_proxy|SSL_CERT_\w+|\w+_CA_(CERTS|BUNDLE)|npm_config_\w+|(PIP|UV)_\w+|GO(PROXY|FLAGS|TOOLCHAIN)|JAVA_HOME)$/i;
/** A hook that formats refuses the first try. */
const COMMIT = "git add -A && git commit -qm Change || { git add -A && git commit -qm Change; }";
/** The committed files, the message as the user's hook left it, and whether the signature is good. */
const OUTCOME = "git log -1 --raw --format='%G? %B'";

const { values, positionals } = parseArgs({
  options: { from: { type: "string", default: "https://github.com" }, verbose: { type: "boolean" } },
  allowPositionals: true,
});

async function bash({ env }: TestDevice, cwd: string, command: string) {
  const child = Bun.spawn(["bash", "-c", `exec 2>&1\n${command}`], { cwd, env, stdio: ["ignore", "pipe", "ignore"] });
  return { output: await child.stdout.text(), exit: await child.exited };
}

async function must(user: TestDevice, cwd: string, command: string): Promise<string> {
  const { output, exit } = await bash(user, cwd, command);
  if (exit !== 0) throw new Error(`${command}\n${output}`);
  return output;
}

/** A home with signed commits, a hook for every clone, a list of ignored files, and logins for other places. */
async function livedIn(w: World, name: string): Promise<TestDevice> {
  const inherited = Object.entries(process.env).filter(([variable]) => INHERITED.test(variable));
  const RUSTUP_HOME = process.env.RUSTUP_HOME ?? join(homedir(), ".rustup");
  const user = w.device(name, { ...Object.fromEntries(inherited), RUSTUP_HOME });
  // Java takes the home from the account, not from HOME.
  Object.assign(user.env, { MAVEN_OPTS: `-Duser.home=${user.userHome}` });
  writeFiles(user.userHome, {
    ".gitconfig": `[user]\nname = Ada\nemail = ada@example.com\nsigningkey = ~/.ssh/id_ed25519\n[commit]\ngpgsign = true
[gpg]\nformat = ssh\n[gpg "ssh"]\nallowedSignersFile = ~/.ssh/allowed_signers\n[init]\ntemplateDir = ~/.git-template\n`,
    ".git-template/hooks/commit-msg": `#!/bin/sh\nprintf '\\nChecked-by: hook\\n' >> "$1"\n`,
    ".config/git/ignore": ".venv\nsimple_example\njsondump\n*.o\ntest_*\n",
    ".npmrc": "fund=false\naudit=false\n//npm.example.invalid/:_authToken=not-a-real-token-1234\n",
    ".netrc": "machine example.invalid login ada password not-a-real-password-1234\n",
    ".cargo/config.toml": '[alias]\nb = "build"\n',
    ".ssh/config": "",
  });
  chmodSync(join(user.userHome, ".git-template/hooks/commit-msg"), 0o755);
  await must(user, user.userHome, "ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519");
  const key = readFileSync(join(user.userHome, ".ssh/id_ed25519.pub"), "utf8");
  writeFiles(user.userHome, { ".ssh/allowed_signers": `ada@example.com ${key}` });
  return user;
}

async function cloned(user: TestDevice, { name, commit, earlier = "true" }: Project): Promise<string> {
  const cwd = join(user.userHome, "code/project");
  await must(user, user.userHome, `git clone -qn '${values.from}/${name}' ${cwd}`);
  await must(user, cwd, `git checkout -qB work ${commit} && ${earlier}`);
  return cwd;
}

const stepsOf = ({ install, build, test, edit = "echo added > added.txt" }: Project): string[] =>
  [install ?? [], build, test, `${edit} && ${COMMIT}`].flat();

async function outside(w: World, project: Project) {
  const user = await livedIn(w, "outside");
  const cwd = await cloned(user, project);
  for (const step of stepsOf(project)) await must(user, cwd, step);
  return must(user, cwd, OUTCOME);
}

/** The user allows whatever is asked, and for the task where the card offers that. */
async function inside(w: World, project: Project) {
  const user = await livedIn(w, "inside");
  const cwd = await cloned(user, project);
  const left = stepsOf(project);
  const failed: string[] = [];
  let tried: { command: string; needs?: string[] } | undefined;
  /** Like an agent, it tries a command once more where baton's note says what to ask for. */
  function next({ last }: ModelRequest): Turn {
    if (values.verbose) console.error(last);
    const needs = tried && !tried.needs && /`needs: (\[.*?\])`/.exec(last)?.[1];
    if (!needs && last.includes("[Exit status")) failed.push(`${tried?.command}\n${last.slice(-3000)}`);
    const command = needs ? tried?.command : left.shift();
    tried = command ? { command, needs: needs ? JSON.parse(needs) : undefined } : undefined;
    return tried ? call("bash", { ...tried, timeout: STEP_SECONDS }) : "Done.";
  }
  w.model.script(...Array.from({ length: 2 * left.length + 1 }, () => next));
  const task = await user.start("Install, build, test and commit.", { cwd, flags: ["--auto"] });
  const asked = new Map<string, string>();
  let view = await user.show(task);
  for (; !["done", "failed", "stopped", "paused"].includes(view.status); view = await user.show(task)) {
    for (const { id, boundary = "", grantable } of view.asks.filter((ask) => !asked.has(ask.id))) {
      asked.set(id, boundary);
      if (values.verbose) console.error(`Asked for ${boundary}`);
      await user.ok(["approve", id, ...(grantable ? ["--for-task"] : [])]);
    }
    await Bun.sleep(500);
  }
  if (view.status !== "done" || view.steps.some(({ ran }) => !ran)) failed.push("The task did not run every step.");
  return { outcome: await must(user, cwd, OUTCOME), asks: [...asked.values()], failed };
}

async function compare(project: Project): Promise<boolean> {
  await using w = await world();
  const [expected, { outcome, asks, failed }] = await Promise.all([outside(w, project), inside(w, project)]);
  if (outcome !== expected) failed.push(`The commit is\n${outcome}and with no sandbox\n${expected}`);
  const result = failed.length > 0 ? "Differs" : "Same";
  console.log(`| ${project.name} | ${project.tool} | ${project.extras ?? ""} | ${result} | ${asks.length} |`);
  if (asks.includes("host")) failed.push("It asked for host.");
  for (const fault of failed) console.error(fault);
  return failed.length === 0 && asks.length <= MAX_ASKS;
}

console.log("| Project | Tool | Also commits through | Result | Asks |\n|---|---|---|---|---|");
const chosen = PROJECTS.filter(({ name }) => positionals.length === 0 || positionals.some((one) => name.includes(one)));
for (const project of chosen) {
  const isMet = await compare(project).catch((error) => console.error(`${project.name} could not be compared:`, error));
  if (!isMet) process.exitCode = 1;
}
