/** What `--help` adds to the parser's own text: a heading for each group of commands, and examples. */
import type { Command } from "commander";

/** Each line is a command, two spaces, and what it does. */
export const EXAMPLES: Record<string, Record<string, string>> = {
  "Tasks:": {
    run: `run "fix the failing test"  ask before each edit and command
run --auto "make the build pass"  edit and run in the sandbox unasked
run --read-only "explain this code"  change nothing
run --plan "move to ESM"  only read, until you approve a plan
run /review  have the uncommitted changes reviewed
run -c "now add a test"  go on with the last task here
run --effort high "find the race"  have the model reason for longer
run --max-steps 50 < todo.md  the prompt from a file
run --detach "update the docs"  print the task's id and return`,
    exec: `exec -- make release  other devices can watch and stop it
exec --detach -- ./backup.sh  print the task's id and return`,
    ask: `ask "what needs me?"  about all the tasks
ask /status  needs no model`,
    schedule: `schedule "every weekday at 9" "sum up new commits"  shows a card to approve
schedule "in an hour" --remind "call the bank"  only a notification
schedule "0 3 * * 0" --auto "run the slow tests"  a cron pattern
schedule  list them, on every computer
schedule pause 3f2a  or show, resume, remove`,
    ls: `ls  the tasks of every device
ls --json  for a script`,
    show: `show 3f2a  any unique start of an id will do
show 3f2a --json  with its asks, steps and inputs`,
    attach: "attach 3f2a  follow it to its end",
    fork: `fork 3f2a "try it with a queue"  the first task stays as it is`,
    diff: "diff 3f2a  as a patch",
    undo: "undo 3f2a  put its files back as they were",
    apply: `apply 3f2a  after baton run --worktree
apply 3f2a --conflicts merge  where both sides changed a file`,
    worktrees: `worktrees  where they are
worktrees remove 3f2a  once it has been applied`,
    rewind: "rewind 3f2a --turns 2  take back its last two turns",
    restore: "restore 9c1e notes.md  bring back a file that baton replaced",
    artifact: "artifact 3f2a NAME > out.txt  baton show lists the names",
    forget: `forget 3f2a --artifacts  free the space of its outputs
forget 3f2a --history  delete the task; its files stay`,
  },
  "Steering:": {
    send: `send 3f2a "use tabs"  the agent reads it before its next step
send 3f2a /safe  ask before every effect from now on
send 3f2a "/effort low"  have the model reason less`,
    approve: `approve 9c1e  this once
approve 9c1e --for-task  and the like, for the rest of the task`,
    deny: `deny 9c1e  refuse it
deny 9c1e "run only the unit tests"  and say what to do instead`,
    answer: `answer 9c1e "the second"  baton send answers the oldest`,
    plan: `plan 3f2a --edit  with the edits of your other devices
plan 3f2a --approve  the same task carries it out
plan 3f2a --back "keep the old API"  have it revised`,
    interrupt: `interrupt 3f2a "run only the unit tests"  as Esc does
interrupt 3f2a  with no input waiting, it pauses`,
    stop: "stop 3f2a  also ends its commands",
    resume: `resume  pick one from a list
resume 3f2a  with this shell's environment`,
    resolve: `resolve 3f2a 77b0 --done  you saw that it completed
resolve 3f2a 77b0 --retry  run it again`,
    resources: "resources  who has the desktop, and who is next",
  },
  "Moving tasks:": {
    handoff: `handoff 3f2a --to desk  files and history move
handoff 3f2a --to desk --dir /src/app  into that folder there
handoff 3f2a --cancel  call it off`,
    takeover: "takeover 3f2a  run it here; it starts paused",
    standby: `standby desk  keep copies of task files there
standby desk --auto --allow run  and go on there when this computer sleeps
standby --clear  keep none`,
    continue: "continue 3f2a --dir .  a new task, in this folder",
  },
  "Devices:": {
    pair: `pair  for a phone, or for baton join
pair --tailscale  through your tailnet
pair --role view --for 1h  watch only, for an hour
pair --only  with this computer, and not the group`,
    join: "join 'LINK'  the link that baton pair showed",
    add: `add vm  any destination that ssh knows
add ann@203.0.113.7 --role steer  it may also direct other devices`,
    serve: `serve vm  at the address that ssh uses
serve --address baton.example.org  on this computer`,
    group: "group  after an upgrade from 0.2.0",
    allow: "allow vm --role steer  on every computer of the group",
    devices: `devices  with roles, and who is online
devices --all  revoked ones too`,
    revoke: "revoke pixel  for a lost phone",
    confirm: "confirm pixel --for 7d  a pass for another week",
    folders: `folders add .  let a phone start tasks here
folders remove .  no longer`,
    notify: `notify ntfy  get alerts in the ntfy app
notify test  send one now`,
    chat: `chat pair telegram  approve and start tasks from Telegram
chat pair slack --role view  an account that may only watch
chat off telegram  stop the bot, and delete its token`,
  },
  "Records:": {
    audit: `audit 3f2a  each step, and why it was allowed
audit 3f2a --file src/app.ts  who changed it, and after reading what
audit 3f2a --json > task.jsonl  the signed records`,
    verify: `verify  every task on this device
verify task.jsonl  a file from baton audit --json`,
  },
  "Set-up:": {
    setup: `setup  choose from a list
setup anthropic < key.txt  from a script
setup openai --login  use a ChatGPT subscription
setup bedrock --region eu-west-1 --profile work  with AWS credentials
setup ollama --model qwen3  a local model
setup lab --base-url http://lab:8080/v1 --model qwen3  your own server
setup --agent codex  use an agent that is installed
setup --import  MCP servers and allow-lists from other agents
setup anthropic --remove  delete the saved key`,
    models: `models  with their windows and prices
models claude 5  only those with both words
models --task 3f2a  what /model can give that task`,
    commands: `commands  use one as a prompt: baton run "/NAME ARGUMENTS"
commands --task 3f2a  what baton send can give that task`,
    hooks: `hooks  yours and the repository's
hooks trust  let the repository's run, until they change`,
    mcp: `mcp  each server and its tools
mcp login issues  sign in to the server called issues
mcp import  copy this folder's .mcp.json into your own`,
    acp: "acp  the command to give Zed, a JetBrains IDE or another editor",
    licenses: "licenses  every notice, in one text",
    doctor: "doctor  exits with 1 if something needs mending",
    completion: `completion bash >> ~/.bashrc
completion zsh >> ~/.zshrc  after compinit
completion fish > ~/.config/fish/completions/baton.fish`,
    service: `service install  start it at each login, and again if it stops
service uninstall  no longer`,
    daemon: `daemon  in place of the one in the background
daemon stop  tasks go on at the next command`,
  },
};

const OF_PROGRAM = `  open the terminal UI
"fix the failing test"  open it, and start that task
run --auto "make the build pass"  run a task with no UI
pair  add your phone
handoff 3f2a --to desk  move a task to another computer
help run  the options and examples of a command`;

const COMMAND_COLUMNS = 42;

function layOut(examples: string): string {
  const lines = examples.split("\n").map((line) => {
    const [words = "", meaning] = line.split("  ");
    const typed = `  baton ${words}`;
    if (!meaning) return typed;
    const gap = typed.length < COMMAND_COLUMNS ? "" : `\n${" ".repeat(COMMAND_COLUMNS)}`;
    return `${typed.padEnd(COMMAND_COLUMNS)}${gap}# ${meaning}`;
  });
  return `\nExamples:\n${lines.join("\n")}`;
}

export function addHelp(program: Command): Command {
  for (const [group, examples] of Object.entries(EXAMPLES))
    for (const command of program.commands) {
      const own = examples[command.name()];
      if (own) command.helpGroup(group).addHelpText("after", () => layOut(own));
    }
  return program.addHelpText("after", () => layOut(OF_PROGRAM));
}
