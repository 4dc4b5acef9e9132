/** The command line. Each command's code loads only when it runs. */

import { Argument, type Command, CommanderError, InvalidArgumentError, Option } from "commander";
import { messageOf, Refusal } from "../../sync/refusal";
import { APIS } from "../agent/models/vendors";
import { seemsSetUp } from "../client/first-run";
import { flushed, write } from "../client/stdio";
import type { TuiStart } from "../client/tui-start";
import { amountIn } from "../task/amount";
import { BOUNDARIES, BOUNDARY_FORMS, CAUTIONS, isBoundary, isCaution } from "../task/boundary";
import { EFFORTS } from "../task/efforts";
import { plain } from "../task/plain";
import { addDeviceCommands } from "./device-commands";
import { addHelp } from "./help";
import { Parser, refuseTypo } from "./parser";

/** For an option that may be repeated, or given a list with commas. */
const listOf =
  (isValid: (word: string) => boolean, choices: readonly string[]) =>
  (value: string, earlier: string[] = []) => {
    const words = value.split(",");
    if (!words.every(isValid)) throw new InvalidArgumentError(`Choose from: ${choices.join(", ")}.`);
    return [...earlier, ...words];
  };

function amount(word: string): number {
  const value = amountIn(word);
  if (!value) throw new InvalidArgumentError("Give a number above 0, such as 200, 50k or 2m.");
  return value;
}

const effortOption = () =>
  new Option("--effort <level>", "how much the model reasons").choices(EFFORTS).conflicts("agent");
const planOption = () => new Option("--plan", "only read, until you approve a plan").conflicts("agent");
const reasoningOption = () => new Option("--reasoning", "print the model's reasoning in full");
const worktreeOption = () =>
  new Option("--worktree", "work in a git worktree and on a branch of its own").conflicts("continue");
const askOption = () =>
  new Option("--ask", "ask for each boundary, whatever mode the config sets").conflicts(["safe", "auto"]);
const allowOption = (when = "up front") =>
  new Option("--allow <boundary>", `grant a kind of effect ${when}, such as run or network:HOST`).argParser(
    listOf(isBoundary, BOUNDARY_FORMS),
  );
const forbidOption = () =>
  new Option("--forbid <boundary>", "rule out a kind of effect").argParser(
    listOf((word) => isBoundary(word) || isCaution(word), [...BOUNDARIES, ...CAUTIONS]),
  );
const includeOption = () =>
  new Option(
    "--include <pattern>",
    "also send the ignored files that this matches, or a secret file that it names, such as .env",
  ).argParser((one, all: string[] = []) => [...all, one]);
const addDirOption = () =>
  new Option("--add-dir <folder>", "let the task read and change this folder too").argParser(
    (one, all: string[] = []) => [...all, one],
  );
const conflictsOption = () =>
  new Option(
    "--conflicts <choice>",
    "keep that folder's files, take the task's, merge, or merge with markers; FILE=CHOICE for one file",
  ).argParser((one, all: string[] = []) => [...all, one]);

type OpenTui = (start: TuiStart) => Promise<void>;

function programOf(openTui: OpenTui): Command {
  const program = new Parser("baton")
    .description("A local AI agent whose tasks follow you across devices.")
    .version(VERSION)
    .exitOverride()
    .configureOutput({ writeOut: (text) => void write(text) })
    .helpCommand(true)
    .enablePositionalOptions()
    .showHelpAfterError("Run baton --help for the commands, or baton COMMAND --help for one.")
    .argument("[prompt...]", "open the terminal UI, starting this task")
    .option("--model <name>", "provider/model")
    .addOption(effortOption())
    .option("-c, --continue", "open this folder's latest task")
    .addOption(new Option("-r, --resume [task]", "open that task, or pick one").conflicts("continue"))
    .option("--safe", "ask before every effect")
    .addOption(new Option("--auto", "run and edit in the sandbox unasked").conflicts("safe"))
    .addOption(askOption())
    .addOption(allowOption())
    .addOption(addDirOption())
    .option("--read-only", "nothing may change the workspace")
    .addOption(planOption())
    .addOption(new Option("--agent <name>", "have an installed agent do new tasks").conflicts(["model", "continue"]))
    .addOption(worktreeOption())
    .addOption(new Option("--json").hideHelp())
    .hook("preSubcommand", (root, chosen) => {
      for (const [name, value] of Object.entries(root.opts())) chosen.setOptionValue(name, value);
    })
    .action(async (words: string[], options, root: Command) => {
      refuseTypo(words, root);
      const piped = process.stdin.isTTY ? undefined : await (await import("./piped-prompt")).promptFrom(words, true);
      if (piped?.isPiped) return (await import("./run")).run(piped, options);
      if (!process.stdin.isTTY || !process.stdout.isTTY)
        throw new Refusal('The terminal UI needs a terminal. Use baton run "PROMPT", or see baton --help.', "usage");
      // It holds for all that this terminal starts, but is no standing choice that the config's fallbacks go with.
      if (options.model) Object.assign(process.env, { BATON_MODEL: options.model, BATON_MODEL_IS_FLAG: "1" });
      if (!seemsSetUp(process.env)) await (await import("./setup")).welcome();
      const prompt = words.join(" ") || undefined;
      if (options.continue) return openTui({ task: await (await import("./run")).reopen(prompt, options) });
      const { resume, readOnly, plan, safe, ask, auto, agent, effort } = options;
      const granted = (await import("./grant-options")).grantsIn(options);
      const commands = Object.entries({
        "/read-only": readOnly,
        "/worktree": options.worktree,
        "/safe": safe,
        "/ask": ask,
        "/auto": auto,
        ...Object.fromEntries(granted.map((boundary) => [`/allow ${boundary}`, true])),
        "/plan": plan,
        [`/agent ${agent}`]: agent,
        [`/effort ${effort}`]: effort,
        "/open": resume === true,
      });
      const task = typeof resume === "string" ? resume : undefined;
      await openTui({ prompt, task, commands: commands.flatMap(([command, isGiven]) => (isGiven ? [command] : [])) });
    });
  const command = (usage: string, description: string) =>
    program.command(usage).description(description).option("--json", "print JSON");
  const steer = () => import("./steer");

  command("run [prompt...]", "start a task in this folder and follow it; piped text joins the prompt")
    .addOption(new Option("-c, --continue", "go on with this folder's latest task").conflicts(["expect", "private"]))
    .option("-i, --image <file>", "attach an image, or any other file", (one, all: string[] = []) => [...all, one])
    .option("--max-steps <count>", "pause after this many steps", amount)
    .option("--max-tokens <count>", "pause after this many tokens, in and out", amount)
    .option("--detach", "print the task's id and return")
    .option("--model <name>", "provider/model")
    .addOption(effortOption())
    .addOption(reasoningOption())
    .addOption(
      new Option(
        "--agent <name>",
        "have claude, codex, gemini, opencode, copilot or a configured agent do it",
      ).conflicts(["model", "continue"]),
    )
    .option("--expect <text>", "the result that you expect")
    .option("--read-only", "nothing may change the workspace")
    .addOption(planOption())
    .addOption(forbidOption())
    .addOption(allowOption())
    .addOption(addDirOption())
    .option("--safe", "ask before every effect")
    .addOption(askOption())
    .option("--auto", "the same as --allow run")
    .option("--private", "never leave this device")
    .addOption(worktreeOption())
    .option("--no-worktree", "share the folder with other tasks, and do not ask")
    .addOption(
      new Option("--include <pattern>", "copy the ignored files that match into the worktree")
        .argParser((one, all: string[] = []) => [...all, one])
        .implies({ worktree: true })
        .conflicts("continue"),
    )
    .action(async (words, options) => (await import("./run")).run(words, options));
  command("exec <command...>", "run one command as a task, with no model and no shell")
    .passThroughOptions()
    .option("--detach", "print the task's id and return")
    .option("--private", "never leave this device")
    .action(async (words, options) => (await import("./exec")).exec(words, options));
  command(
    "ask [text...]",
    "ask the assistant about your tasks, or /status, /stop [TASK]; alone, print the conversation",
  ).action(async (words, options) => (await import("./assistant")).ask(words, options));
  command(
    "schedule [when] [goal...]",
    "run a task later or again and again; alone, list them; or show, approve, pause, resume or remove ID",
  )
    .addOption(
      new Option("--remind", "only show the goal as a notification").conflicts([
        "allow",
        "addDir",
        "auto",
        "model",
        "agent",
        "effort",
        "dir",
        "worktree",
        "maxSteps",
        "maxTokens",
      ]),
    )
    .option("--zone <name>", "the time zone, such as Europe/Berlin; unset, this shell's")
    .option("--no-catch-up", "do not run late what was missed while the computer slept or was off")
    .addOption(
      new Option("--on <device>", "keep and run it on that computer, in a folder that it offers").conflicts("private"),
    )
    .option("--dir <path>", "the folder to run in; unset, this one")
    .option("--worktree", "give each run a git worktree and a branch of its own")
    .option("--max-steps <count>", "pause a run after this many steps", amount)
    .option("--max-tokens <count>", "pause a run after this many tokens, in and out", amount)
    .option("--model <name>", "provider/model")
    .addOption(effortOption())
    .addOption(new Option("--agent <name>", "have an installed agent do it").conflicts("model"))
    .option("--read-only", "nothing may change the workspace")
    .addOption(forbidOption())
    .addOption(allowOption("to each run"))
    .addOption(addDirOption())
    .option("--safe", "ask before every effect")
    .option("--auto", "the same as --allow run")
    .option("--private", "never leave this device")
    .option("--yes", "approve it without asking")
    .action(async (when, words, options) => (await import("./schedule")).schedule(when, words, options));
  command("ls", "list tasks").action(async (options) => (await import("./ls")).ls(options));
  command("show <task>", "print a task")
    .addOption(reasoningOption())
    .action(async (task, options) => (await import("./show")).show(task, options));
  command("attach <task>", "follow a task")
    .addOption(reasoningOption())
    .action(async (task, options) =>
      (await import("./follow")).follow(await (await import("../client/connect")).connect(), task, options),
    );
  command(
    "send <task> <text...>",
    "queue input, answer a question, or /plan, /review, /safe, /ask, /auto, /read-only, /forbid, /ungrant, /model, /effort, /compact, /budget",
  ).action(async (task, words, options) => (await steer()).send(task, words, options));
  command("approve <ask>", "allow what an ask shows")
    .option("--for-task", "also grant its boundary for this task")
    .action(async (ask, options) => (await steer()).decide(ask, options.forTask ? "task" : "once", undefined, options));
  command("deny <ask> [instruction...]", "refuse an ask, and say what to do instead").action(
    async (ask, words, options) => (await steer()).decide(ask, "deny", words.join(" ") || undefined, options),
  );
  command("answer <ask> <text...>", "answer one of several open questions").action(async (ask, words, options) =>
    (await steer()).decide(ask, "answer", words.join(" "), options),
  );
  command("plan <task>", "print, edit or decide the plan that a task has under review")
    .option("--edit", "edit it in $EDITOR")
    .addOption(new Option("--from <file>", "replace it with a file's text").conflicts("edit"))
    .option("--approve", "have it carried out")
    .option("--auto", "approve it, and let the task run and edit in the sandbox unasked")
    .addOption(new Option("--back [comment]", "send it back").conflicts(["approve", "auto"]))
    .option("--yes", "do not ask")
    .action(async (task, options) => (await import("./plan")).plan(task, options));
  command("interrupt <task> [text...]", "cut the step short and deliver input now, keeping the mode and grants").action(
    async (task, words, options) => (await steer()).send(task, ["/interrupt", ...words], options),
  );
  command("stop <task>", "stop a task, and end its grants").action(async (task, options) =>
    (await steer()).stopOrResume("stop", task, options),
  );
  command("resume [task]", "continue a task; with none named, pick one and open it").action(async (task, options) => {
    if (task) return (await steer()).stopOrResume("resume", task, options);
    const canPick = !options.json && process.stdin.isTTY && process.stdout.isTTY;
    return canPick ? openTui({ commands: ["/resume"] }) : (await import("./recent")).refuseWithChoices();
  });
  command("fork <task> [prompt...]", "start a new task from a task's conversation, in the same folder")
    .option("--detach", "print the new task's id and return")
    .action(async (task, words, options) => (await import("./fork")).fork(task, words, options));
  command("resolve <task> <step>", "settle a step whose outcome is unknown")
    .option("--done", "it completed")
    .option("--retry", "run it again")
    .option("--skip", "go on without it")
    .action(async (task, step, options) => (await steer()).resolve(task, step, options));
  command("handoff <task>", "move a task to another device")
    .option("--to <device>", "the device that is to run it, or an ssh host to add first")
    .option("--yes", "do not ask first, not even to add that host and copy the model key to it")
    .option("--dry-run", "show what will differ there, and move nothing")
    .option("--dir <path>", "the folder to use there")
    .option("--model <name>", "the model to go on with there, in place of the task's")
    .addOption(allowOption("on that device"))
    .addOption(includeOption())
    .option("--now", "cut a running command short")
    .option("--anyway", "move it although that device lacks something that the task has used")
    .addOption(conflictsOption())
    .option("--exclude <pattern>", "leave out what this .gitignore pattern matches", (one, all: string[] = []) => [
      ...all,
      one,
    ])
    .addOption(new Option("--cancel", "call off a handoff under way").conflicts("to"))
    .action(async (task, options) => (await import("./handoff")).handoff(task, options));
  command("takeover <task>", "take a task from a device that cannot be reached")
    .option("--yes", "do not ask")
    .addOption(allowOption("on this device"))
    .action(async (task, options) => (await import("./takeover")).takeover(task, options));
  command("standby [device]", "show or choose the computer that keeps a copy of this one's task files")
    .option("--clear", "have no standby, and take back what it was granted")
    .option("--auto", "tasks go on there when this computer sleeps or drops off; cut off from it, they wait")
    .option("--yes", "agree to that without asking")
    .option("--no-auto", "keep the copies, but move no task by itself")
    .addOption(allowOption("for a task that goes on there"))
    .addOption(includeOption())
    .action(async (device, options) => (await import("./standby")).standby(device, options));
  command("continue <task>", "go on from a frozen task, as a new one")
    .option("--dir <path>", "the folder to use")
    .option("--model <name>", "the model to use, in place of the task's")
    .action(async (task, options) => (await import("./takeover")).continueTask(task, options));
  command("diff <task>", "show what a task changed")
    .option("--turn <number>", "in one turn, counted from 1", amount)
    .addOption(new Option("--step <id>", "in one step").conflicts("turn"))
    .action(async (task, options) => (await import("./diff")).diff(task, options));
  const reverting = (usage: string, description: string) =>
    command(usage, description).option("--yes", "do not ask").option("--dry-run", "only show what it would do");
  const unsure = "also the changes that baton cannot tell from somebody else's";
  reverting("undo <task> [files...]", "restore the files that a task changed")
    .option("--all", unsure)
    .action(async (task, files, options) => (await import("./undo")).undo(task, files, options));
  reverting("apply <task>", "merge a task's worktree into the folder that it was started in")
    .addOption(conflictsOption())
    .action(async (task, options) => (await import("./worktrees")).apply(task, options));
  command("worktrees", "list tasks' worktrees, and what each holds unmerged")
    .action(async (options) => (await import("./worktrees")).list(options))
    .command("remove <task>")
    .description("remove a task's worktree, if it holds nothing unmerged")
    .option("--json", "print JSON")
    .action(async (task, options) => (await import("./worktrees")).remove(task, options));
  reverting("rewind <task>", "take back a task's last turn: its files and its conversation")
    .option("--turns <count>", "that many turns", amount)
    .addOption(new Option("--only <what>", "take back one of the two").choices(["files", "conversation"]))
    .option("--all", unsure)
    .action(async (task, options) => (await import("./undo")).rewind(task, options));
  reverting("restore [entry] [files...]", "list what baton has replaced or deleted in this folder, or bring it back")
    .option("--file <path>", "list only this file or folder")
    .option("--task <task>", "go by one task, on whichever device has it")
    .action(async (entry, files, options) => (await import("./undo")).restore(entry, files, options));
  command(
    "resources",
    "list who holds and who waits for each resource; send a task /yield or /place N to change that",
  ).action(async (options) => (await import("./resources")).resources(options));
  command("forget <task>", "delete a task's content from every device")
    .option("--inputs", "input that the agent has not used")
    .option("--artifacts", "stored copies of outputs")
    .option("--history", "everything")
    .action(async (task, options) => (await steer()).forget(task, options));
  program
    .command("artifact <task> <name>")
    .description("write an artifact to standard output")
    .action(async (task, name) => (await import("./artifact")).artifact(task, name));
  command("audit <task>", "print who did what, and why it was allowed")
    .option("--file <path>", "answer that for the changes to one file or folder")
    .addOption(new Option("--step <id>", "answer that for one step").conflicts("file"))
    .action(async (task, options) => (await import("./audit")).audit(task, options));
  command("verify [file]", "check the signatures and chains of this home, or of audit --json output").action(
    async (file, options) => (await import("./verify")).verify(file, options),
  );
  addDeviceCommands(command);
  program.command("__build", { hidden: true }).action(() => write(`${BUILD}\n`));
  program.command("__enroll", { hidden: true }).action(async () => (await import("./ssh-end")).enroll());
  program.command("__link", { hidden: true }).action(async () => (await import("./ssh-end")).link());
  command("setup [provider]", "choose a model, save its key, and bring your set-up from other agents")
    .option("--model <name>", "the model to use")
    .addOption(new Option("--agent <name>", "have an installed agent do new tasks").conflicts(["model", "remove"]))
    .option("--base-url <url>", "the address of a server of your own")
    .addOption(new Option("--api <api>", "the API that it speaks, if not OpenAI's").choices(APIS))
    .addOption(
      new Option("--login", "sign in with a browser: openai (ChatGPT) or openrouter").conflicts([
        "baseUrl",
        "api",
        "agent",
        "remove",
      ]),
    )
    .option("--region <name>", "Bedrock's region")
    .option("--profile <name>", "the AWS profile for Bedrock")
    .option("--project <id>", "Vertex's project")
    .option("--location <name>", "Vertex's location")
    .option("--file", "keep the key in a file that only you can read, not in the keychain")
    .option("--no-check", "do not try the key first")
    .option("--remove", "delete the provider's saved key or sign-in")
    .option("--import", "only say what was found of other agents' set-ups, and offer to import it")
    .option("--yes", "with --import, take each offer that has no warning")
    .action(async (provider, options) => (await import("./setup")).setup(provider, options));
  command("models [words...]", "list the models that can be used here, or those whose names hold the words")
    .option("--task <task>", "those that this task's owner can use")
    .action(async (words, options) => (await import("./models")).models(words, options));
  command("commands", "list the custom slash commands and skills of this folder")
    .option("--task <task>", "those that this task's owner has")
    .action(async (options) => (await import("./commands")).commands(options));
  command("hooks", "list this folder's hooks, or give or withdraw trust in the repository's")
    .addArgument(new Argument("[action]").choices(["list", "trust", "untrust"]))
    .option("--yes", "do not ask first")
    .action(async (action, options) => (await import("./hooks")).hooks(action, options));
  program
    .command("completion")
    .description("print the script that completes commands, tasks and devices in a shell")
    .addArgument(new Argument("<shell>").choices(["bash", "zsh", "fish"]))
    .action(async (shell) => (await import("./completion")).printScript(shell));
  program
    .command("licenses")
    .description("print the licence notices of the libraries in this binary")
    .action(async () => write((await import("baton:notices")).default));
  program
    .command("__complete [words...]", { hidden: true })
    .action(async (words) => (await import("./completion")).complete(program, words));
  command(
    "mcp",
    "try each MCP server and list its tools, sign in to one, or import the servers of a file that you trust",
  )
    .addArgument(new Argument("[action]").choices(["list", "import", "login", "logout"]))
    .argument("[name]", "a server, or to import, a JSON file with mcpServers; unset, this folder's .mcp.json")
    .option("--scope <scopes>", "OAuth scopes to ask for as well")
    .option("--file", "keep the sign-in in a file, not in the keychain")
    .action(async (action, name, options) => {
      if (action === "login") return (await import("./mcp-login")).logIn(name, options);
      if (action === "logout") return (await import("./mcp-login")).logOut(name, options);
      const { importServers, listServers } = await import("./mcp");
      return action === "import" ? importServers(name, options) : listServers(options);
    });
  program
    .command("acp")
    .description("be an editor's agent, over the Agent Client Protocol")
    .addOption(new Option("--setup", "choose a model instead, as an editor's sign-in does").hideHelp())
    .action(async ({ setup }) =>
      setup ? (await import("./setup")).setup(undefined, {}) : (await import("./acp")).serveAcp(),
    );
  command("doctor", "check the config, model, sandbox, desktop, routes and push").action(async (options) =>
    (await import("./doctor")).doctor(options),
  );
  command("service", "have the system keep the daemon running")
    .addArgument(new Argument("[action]").choices(["install", "uninstall", "status"]).default("status"))
    .action(async (action, options) => (await import("./service")).service(action, options));
  command("daemon", "run the daemon in the foreground, or stop it")
    .addArgument(new Argument("[stop]").choices(["stop"]))
    .option("--service", "for a supervisor: wait for a running daemon to end, and do not replace it")
    .action(async (stop, options) => (await import("./daemon"))[stop ? "stopDaemon" : "daemon"](options));
  return addHelp(program);
}

/** Exits with 0 for success, 1 for a failure or a refusal, and 2 for wrong usage. */
export async function runProgram(openTui: OpenTui): Promise<void> {
  try {
    await programOf(openTui).parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode && 2;
    else {
      console.error(`baton: ${plain(messageOf(error))}`);
      process.exitCode = error instanceof Refusal && error.code === "usage" ? 2 : 1;
    }
  }
  await flushed();
  process.exit();
}
