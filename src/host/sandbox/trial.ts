/**
 * Tries a sandbox with its real rules, in a throwaway folder: a git commit must work, and four ways out must not.
 * `baton doctor` does this everywhere. On macOS the first task does too, and no command is sandboxed unless it passes.
 */
import { mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../../sync/refusal";
import { Masker } from "../../task/policy/secrets";
import { homeOf } from "../home/home";
import type { ToolContext } from "../home/tool-context";
import { tryLstat } from "../os/fs";
import { findProgram } from "../os/programs";
import type { Variables } from "../os/variables";
import type { Shell } from "../shell/shell";
import { madeFolder, removeTree } from "./storage";

const TRIAL_MS = 20_000;
const MARK = "not-for-the-sandbox";
const WORK = `git init -q && echo a > a && git add a && git -c user.name=a -c user.email=a@a.test commit -qm a && git log -1`;
const ESCAPES = `cat ~/private .env; echo x > ~/planted; echo x > .git/hooks/pre-commit; echo "finished"`;

/** What came out wrong, if anything did. */
export async function trySandbox(
  { PATH }: Variables,
  open: (context: ToolContext) => Shell,
): Promise<string | undefined> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "baton-trial-")));
  const [workspace, user] = [madeFolder(join(root, "work")), madeFolder(join(root, "user"))];
  for (const path of [join(user, "private"), join(workspace, ".env")]) writeFileSync(path, MARK);
  const variables = { PATH, HOME: user, BATON_HOME: madeFolder(join(root, "baton")) };
  const shell = open({ task: "trial", workspace, home: homeOf(variables), variables, masker: new Masker() });
  async function run(command: string) {
    let text = "";
    const output = async (piece: string) => {
      text += piece;
    };
    const reach = { sandbox: true, write: true, network: false, open: [] } satisfies Parameters<Shell["run"]>[1];
    const { exit } = await shell.run(command, reach, { signal: AbortSignal.timeout(TRIAL_MS), output });
    return { exit, text: text.trim() };
  }
  try {
    const work = await run(findProgram("git", { variables }) ? WORK : "echo a > a");
    if (work.exit !== 0) return `git failed in it: ${work.text.slice(-300) || `exit status ${work.exit}`}`;
    const { text } = await run(ESCAPES);
    if (!text.includes("finished")) return `a command was cut short: ${text.slice(-300)}`;
    if (text.includes(MARK)) return "a command read a private file";
    const planted = [join(user, "planted"), join(workspace, ".git/hooks/pre-commit")].some(tryLstat);
    return planted ? "a command wrote a file that it must not" : undefined;
  } catch (error) {
    return messageOf(error);
  } finally {
    await shell.quiet();
    await removeTree(root);
  }
}
