/** Shell completion. Each shell's script only passes the line on, so the answers come from the parser's own tables. */
import type { Argument, Command, Option } from "commander";
import { catalogModels } from "../agent/models/catalog";
import { VENDORS } from "../agent/models/vendors";
import { connectIfRunning, variables } from "../client/connect";
import type { Connection } from "../client/connection";
import { homeOf } from "../host/home/home";
import { PRESETS } from "../host/outside-agents/presets";
import { BOUNDARIES, CAUTIONS } from "../task/boundary";
import { shortId } from "../task/commands";
import { type ListedModel, modelNote } from "../task/messages/model-list";
import { oneLine, plain } from "../task/plain";
import { print } from "./print";

/** A Tab must not hang the shell. */
const ANSWER_MS = 1500;
/** The answer that tells the shell to complete file names itself. */
const FILES = ":files";

const SCRIPTS = {
  bash: `_baton() {
  local line
  COMPREPLY=()
  while IFS= read -r line; do
    if [[ $line == ${FILES} ]]; then compopt -o default 2>/dev/null
    else printf -v line %q "\${line%%$'\\t'*}"; COMPREPLY+=("$line"); fi
  done < <(baton __complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  [[ \${COMPREPLY[0]} != */ ]] || compopt -o nospace 2>/dev/null
}
complete -F _baton baton`,
  zsh: `#compdef baton
_baton() {
  local -a lines open
  lines=(\${(f)"$(baton __complete -- "\${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  compset -P '--[^=]#='
  if [[ $lines[1] == ${FILES} ]]; then _files; return; fi
  [[ $lines[1] == */$'\\t'* ]] && open=(-S '')
  lines=(\${\${\${lines//\\\\/\\\\\\\\}//:/\\\\:}/$'\\t'/:})
  _describe -V baton lines "$open[@]"
}
if [[ $funcstack[1] == _baton ]]; then _baton "$@"; else compdef _baton baton; fi`,
  fish: `function __baton_complete
    set -l word (commandline -ct)
    set -l option (string match -r -- '^--[^=]+=' "$word")
    set -l lines (baton __complete -- (commandline -opc)[2..] "$word" 2>/dev/null)
    if test "$lines[1]" = ${FILES}
        __fish_complete_path "$word"
    else
        string join \\n -- "$option"$lines
    end
end
complete -c baton -f -k -a '(__baton_complete)'`,
};

export const printScript = (shell: keyof typeof SCRIPTS): void => print(SCRIPTS[shell]);

type Candidate = [word: string, description?: string];
type Source = (daemon: Connection, operands: string[]) => Promise<Candidate[]>;

const bare = (words: readonly string[]): Candidate[] => words.map((word) => [word]);
const devices: Source = async (daemon) =>
  (await daemon.call("devices", {})).devices.flatMap(({ name, kind, standing }): Candidate[] =>
    standing === "revoked" ? [] : [[name, kind]],
  );

/** By the name of an argument, or of an option's value. */
const LIVE: Record<string, Source> = {
  device: devices,
  phone: devices,
  task: async (daemon) =>
    (await daemon.call("list", {})).tasks.map(({ id, status, goal }) => [shortId(id), `${status}: ${goal}`]),
  ask: async (daemon) =>
    (await daemon.call("list", {})).tasks.flatMap(({ asks, goal }) => asks.map((id): Candidate => [shortId(id), goal])),
  step: async (daemon, [task = ""]) =>
    (await daemon.call("show", { task })).steps.flatMap(({ id, tool, outcome }): Candidate[] =>
      outcome === "unknown" ? [[shortId(id), tool]] : [],
    ),
};

/** Starts no daemon, since that would also set its tasks going. */
async function live(source: Source, operands: string[]): Promise<Candidate[]> {
  const daemon = await connectIfRunning(homeOf(process.env));
  return daemon ? Promise.race([source(daemon, operands), Bun.sleep(ANSWER_MS).then(() => [])]) : [];
}

const described = (models: ListedModel[]) => models.map((model): Candidate => [model.name, modelNote(model, "en")]);

/** The providers, and once one is typed, its models: those that the daemon can use, or else the catalog's. */
async function modelNames(word: string, task?: string): Promise<Candidate[]> {
  const usable = await live(
    async (daemon) => described(await daemon.call("models", { task, variables: variables() })),
    [],
  );
  const [provider = "", model] = word.split("/");
  if (model === undefined) {
    const providers = new Set([...VENDORS.keys(), ...usable.map(([name]) => name.split("/")[0])]);
    return [...providers].map((each) => [`${each}/`]);
  }
  return usable.some(([name]) => name.startsWith(`${provider}/`)) ? usable : described(await catalogModels(provider));
}

/** `baton setup PROVIDER --model` takes a name without the provider. */
const modelsOfProvider = async (provider: string) =>
  described(await catalogModels(provider)).map(([name, note]): Candidate => [name.slice(provider.length + 1), note]);

async function valuesOf(slot: Argument | Option, operands: string[], word: string): Promise<Candidate[]> {
  const name = "flags" in slot ? (/[<[](\w+)/.exec(slot.flags)?.[1] ?? "") : slot.name();
  if (slot.argChoices) return bare(slot.argChoices);
  if (name === "path" || name === "file" || name === "command") return [[FILES]];
  if (name === "boundary") return bare(slot.name() === "forbid" ? [...BOUNDARIES, ...CAUTIONS] : BOUNDARIES);
  if (name === "provider") return bare([...VENDORS.keys()]);
  if (slot.name() === "agent") return [...PRESETS].map(([agent, { title }]) => [agent, title]);
  if (slot.name() === "model") return modelNames(word);
  const source = LIVE[name];
  return source ? live(source, operands) : [];
}

async function candidates(program: Command, before: string[], word: string): Promise<Candidate[]> {
  let [command, operands, hasOptions]: [Command, string[], boolean] = [program, [], true];
  let awaiting: Option | undefined;
  for (const earlier of before) {
    const inner = operands.length === 0 && command.commands.find((each) => each.name() === earlier);
    if (awaiting) awaiting = undefined;
    else if (earlier === "--") hasOptions = false;
    else if (hasOptions && earlier.startsWith("-"))
      awaiting = command.options.find(({ long, short, required }) => required && [long, short].includes(earlier));
    else if (inner) command = inner;
    else if (command !== program || earlier !== "help") operands = [...operands, earlier];
  }
  const help = command.createHelp();
  if (awaiting?.name() === "model" && command.name() === "setup") return modelsOfProvider(operands[0] ?? "");
  if (awaiting) return valuesOf(awaiting, operands, word);
  if (command.name() === "send" && operands.length === 2 && operands[1] === "/model")
    return modelNames(word, operands[0]);
  if (hasOptions && word.startsWith("-"))
    return help.visibleOptions(command).map(({ long = "", description }) => [long, description]);
  if (command.commands.length > 0 && operands.length === 0)
    return help.visibleCommands(command).map((each) => [each.name(), each.description()]);
  const slots = command.registeredArguments;
  const slot = slots[operands.length] ?? slots.find(({ variadic }) => variadic);
  return slot ? valuesOf(slot, operands, word) : [];
}

/** `line` is the words after "baton", up to the one at the cursor. Prints a candidate a line: word, tab, description. */
export async function complete(program: Command, line: string[]): Promise<void> {
  // bash gives "--to=x" as three words, and the others as one.
  const words = line.flatMap((word, at) => {
    if (word === "=") return at === line.length - 1 ? [""] : [];
    return /^(--[^=]+)=(.*)$/s.exec(word)?.slice(1) ?? [word];
  });
  const word = (words.pop() ?? "").replace(/^["']|\\/g, "");
  for (const [text, description = ""] of await candidates(program, words, word)) {
    if (text === FILES) print(FILES);
    else if (text.startsWith(word)) print(`${plain(text)}\t${plain(oneLine(description, 70))}`);
  }
}
