/** Applies the rules to one program and its arguments. */
import { type Zone, zoneOf } from "../policy/addresses";
import { isSecretPath, joined, normalized } from "../policy/paths";
import {
  changes,
  type Destination,
  type EffectKind,
  type Effects,
  forked,
  OUTPUT,
  type Scope,
  UNKNOWN,
  type Use,
} from "./effects";
import { GIT, GIT_COMMANDS } from "./git";
import { listOf, type Options, optionsOf } from "./options";
import { HARMLESS_VARIABLE, PROGRAMS, SHELLS } from "./programs";
import type { Behaviour, Case, Role, Rule } from "./rule";

export interface ShellContext {
  effects: Effects;
  scope: Scope;
  /** What is redirected to standard input: a here-document's text, or some file. */
  stdin?: { text?: string };
  /** Reads a script that is given as text. */
  nested(source: string, scope: Scope): void;
}

/** More wrappers around one command than anyone writes. */
const MAX_WRAPPERS = 16;
/** A longer argument is no path. */
const MAX_PATH_CHARS = 4096;
const STREAM = /^(-|\/dev\/(null|zero|u?random|tty|std(in|out|err)|fd\/\d+))$/;
const SYSTEM_PROGRAM = /^(\/usr(\/local)?)?\/s?bin\/[^/]+$/;
const PYTHON_MODULES = ["pip", "twine", "pytest", "unittest"];
const FIND_ACTIONS = ["-exec", "-execdir", "-ok", "-okdir"];

function add({ effects }: ShellContext, ...effectKinds: EffectKind[]): void {
  for (const effectKind of effectKinds) effects.effectKinds.add(effectKind);
}

export function namePath(context: ShellContext, word: string, use: Use): void {
  if (word === "" || STREAM.test(word) || word.length > MAX_PATH_CHARS) return;
  const socket = /^\/dev\/(?:tcp|udp)\/(.+)/.exec(word)?.[1]?.replace("/", ":");
  if (socket) {
    reach(context, [socket], { does: ["run", "network", "send"] });
    return;
  }
  if (changes(use)) add(context, "run");
  // As in `of=FILE`, `-d @FILE` and `-F field=@FILE`.
  const path = use === "mention" ? word.replace(/^([\w.-]+=)?@?/, "") : word;
  if (path === "" || STREAM.test(path) || (use === "mention" && /\n|:\/\//.test(path))) return;
  const base = UNKNOWN.test(path.charAt(0)) ? path : joined(context.scope.folder, path);
  context.effects.paths.push({ path: base, use });
}

function zoneOfAddress(address: string): Zone {
  const host = /^(?:[a-z]+:\/\/)?(?:[^/?#]*@)?(\[[^\]]*\]|[^/:?#]*)/i.exec(address)?.[1] ?? "";
  return UNKNOWN.test(host) || !URL.canParse(`http://${host}`) ? "public" : zoneOf(new URL(`http://${host}`).hostname);
}

function reach(
  context: ShellContext,
  addresses: string[],
  found: Behaviour,
  options?: Options,
  command?: string,
): void {
  const { does = ["run"], reaches = "any", mayDownload } = found;
  const effectKinds = reaching(addresses, does, reaches);
  const isCertain = effectKinds.includes("network");
  add(context, ...effectKinds);
  if (found.runsTests) context.effects.runsTests = true;
  if (isCertain || mayDownload)
    context.effects.destinations.push({
      is: reaches,
      folder: context.scope.folder,
      addresses,
      words: [...(command ? [command] : []), ...(options?.operands ?? [])],
      flags: options?.flags.map(({ name }) => name) ?? [],
      isCertain,
      publishes: does.some((kind) => kind === "publish" || kind === "send" || kind === "destructive"),
    });
  for (const address of addresses.filter((one) => zoneOfAddress(one) === "loopback")) {
    const port = /:(\d+)([/?#]|$)/.exec(address)?.[1];
    context.effects.ports.push(Number(port ?? (address.startsWith("https:") ? 443 : 80)));
  }
}

/** A sandbox has a loopback of its own, so talking to it sends nothing anywhere. */
function reaching(addresses: string[], effectKinds: EffectKind[], reaches: Destination["is"]): EffectKind[] {
  // A package manager's address is only one of its registries.
  if (addresses.length === 0 || (reaches !== "any" && reaches !== "address")) return effectKinds;
  const zones = addresses.map((address) => (address.startsWith("file:") ? "loopback" : zoneOfAddress(address)));
  if (zones.includes("private")) return [...effectKinds, "local"];
  return zones.includes("public")
    ? effectKinds
    : ["run", ...effectKinds.filter((effectKind) => effectKind !== "network" && effectKind !== "send")];
}

const holds = ({ words, flags, line }: Case, args: string[], options: Options): boolean =>
  (!words || words.test(options.operands.join(" "))) &&
  (!line || line.test(args.join(" "))) &&
  (!flags || listOf(flags).some((flag) => options.flags.some(({ name }) => name === flag)));

const ROLES = ["text", "address", "code", "mention", "read", "script", "write", "create", "folder"] as const;

/** Returns the operands that the rule leaves to another: a wrapped command, or a subcommand. */
function apply(
  rule: Rule,
  args: string[],
  outer: ShellContext,
  command?: string,
): { rest: string[]; context: ShellContext } {
  const valued = new Map(ROLES.flatMap((role) => listOf(rule.options?.[role]).map((flag) => [flag, role] as const)));
  const options = optionsOf(args, [...valued.keys()], rule.ordered || rule.wraps !== undefined);
  const found = { ...rule, ...rule.cases?.find((one) => holds(one, args, options)) };
  const context = { ...outer, scope: { ...outer.scope } };
  const addresses: string[] = [];
  const take = (word: string, role: Role | "folder", last = false) => {
    if (role === "folder") enter(context, word);
    else if (role === "code") context.nested(word, forked(context.scope));
    else if (role === "address") {
      addresses.push(word);
      if (word.startsWith("file://")) namePath(context, word.slice("file://".length), "read");
    } else if (role === "remote") {
      if (!/^[^/]+:/.test(word)) namePath(context, word, last ? "make" : "read");
    } else if (role !== "text") namePath(context, word, role);
  };

  for (const { name, value } of options.flags) {
    if (value !== undefined) take(value, valued.get(name) ?? (found.operands === "text" ? "text" : "mention"));
  }
  const wraps = rule.wraps !== undefined && found.operands === undefined;
  for (const [at, word] of wraps ? [] : options.operands.entries()) {
    const last = at > 0 && at === options.operands.length - 1;
    take(word, [found.first, found.second][at] ?? (last ? found.last : undefined) ?? found.operands ?? "mention", last);
  }
  for (const use of ["script", "mention", "edit"] as const) {
    for (const file of listOf(found.implies?.[use])) namePath(context, file, use);
  }
  reach(context, addresses, found, options, command);
  return { rest: wraps || rule === GIT ? options.operands.slice(rule.wraps) : [], context };
}

function enter(context: ShellContext, folder: string): void {
  const { scope } = context;
  scope.folder = UNKNOWN.test(folder.charAt(0)) ? folder : normalized(joined(scope.folder, folder));
  namePath(context, scope.folder, "enter");
}

export function assign(context: ShellContext, name: string, value: string): void {
  context.scope.variables.set(name, value);
  if (!HARMLESS_VARIABLE.test(name)) add(context, "run");
}

function shell(args: string[], context: ShellContext): void {
  const { flags, operands } = optionsOf(args, ["-o", "-O"], true);
  const has = (...names: string[]) => flags.some(({ name }) => names.includes(name));
  const [first, ...rest] = operands;
  const scope = forked(context.scope);
  if (has("-i", "-l", "--login", "--rcfile", "--init-file")) add(context, "run");
  if (has("--version")) return;
  if (has("-c")) {
    for (const [at, value] of rest.entries()) scope.variables.set(String(at), value);
    context.nested(first ?? "", scope);
  } else if (first !== undefined && !STREAM.test(first) && !has("-s")) {
    apply({ first: "script", ordered: true }, operands, context);
  } else if (context.stdin?.text !== undefined) context.nested(context.stdin.text, scope);
  else add(context, "run", ...(context.stdin ? [] : (["unclear"] as const)));
}

function find(args: string[], context: ShellContext, wrappers: number): void {
  const start = args.findIndex((arg) => !/^-[HLP]$/.test(arg));
  const end = args.findIndex((arg, at) => at >= start && /^[-(!]/.test(arg));
  const roots = args.slice(start, end < 0 ? undefined : end);
  let removes = args.includes("-delete");
  for (const [at, arg] of args.entries()) {
    if (/^-f(print|ls)/.test(arg)) namePath(context, args[at + 1] ?? "", "write");
    if (!FIND_ACTIONS.includes(arg)) continue;
    const length = args.slice(at).findIndex((word) => word === ";" || word === "+");
    const command = args.slice(at + 1, length < 0 ? undefined : at + length);
    removes ||= command[0] === "rm";
    invoke(command, { ...context, scope: forked(context.scope) }, wrappers + 1);
  }
  const filtered = args.some((arg) => /^-(i?(name|path|regex)|empty|newer|[acm](time|min)|size)$/.test(arg));
  for (const root of roots.length > 0 ? roots : ["."]) {
    if (removes) namePath(context, `${root}/*`, filtered ? "move" : "wipe");
    else namePath(context, root, "list");
  }
}

export function invoke(argv: string[], context: ShellContext, wrappers = 0): void {
  const [word, ...args] = argv;
  if (word === undefined) return;
  const [, variable, value = ""] = (wrappers > 0 && /^(\w+)=(.*)$/s.exec(word)) || [];
  if (variable) {
    const inner = { ...context, scope: forked(context.scope) };
    assign(inner, variable, value);
    invoke(args, inner, wrappers + 1);
    return;
  }
  const name = word.slice(word.lastIndexOf("/") + 1).replace(/^(python3|pip3|mkfs)\..*|@.*/, "$1");
  if (name.includes(OUTPUT) || wrappers > MAX_WRAPPERS) {
    add(context, "run", "unclear");
    return;
  }
  if (!word.includes("/")) context.effects.programs.add(word);
  if (word.includes("/") && !SYSTEM_PROGRAM.test(word)) {
    add(context, "run");
    namePath(context, word, "script");
  }
  if (SHELLS.includes(name)) shell(args, context);
  else if (name === "find") find(args, context, wrappers);
  else if (name === "eval") context.nested(args.join(" "), context.scope);
  else if (name === "trap") context.nested(optionsOf(args, []).operands[0] ?? "", forked(context.scope));
  else if (name === "cd" || name === "pushd" || name === "popd") changeFolder(name, args, context);
  else if (name === "git") git(args, context);
  else if (/^python\d?$/.test(name) && args[0] === "-m") {
    add(context, "run");
    namePath(context, `${args[1]?.replaceAll(".", "/")}.py`, "mention");
    apply((PYTHON_MODULES.includes(args[1] ?? "") && PROGRAMS.get(args[1] ?? "")) || {}, args.slice(2), context);
  } else {
    if ((name === "source" || name === ".") && STREAM.test(args[0] ?? "")) add(context, "unclear");
    // macOS spells it `sed -i ''`, where the empty word is not the script.
    const given = name === "sed" ? args.filter((arg, at) => arg !== "" || args[at - 1] !== "-i") : args;
    const inner = apply(PROGRAMS.get(name) ?? {}, given, context);
    invoke(inner.rest, inner.context, wrappers + 1);
  }
}

function changeFolder(name: string, args: string[], context: ShellContext): void {
  const { folder, variables } = context.scope;
  const [target = variables.get("HOME") ?? OUTPUT] = optionsOf(args, []).operands;
  enter(context, name === "popd" || target === "-" ? (variables.get("OLDPWD") ?? folder) : target);
  variables.set("OLDPWD", folder);
}

function git(args: string[], outer: ShellContext): void {
  const { rest, context } = apply(GIT, args, outer);
  const [command, ...others] = rest;
  if (command === undefined) return;
  if (UNKNOWN.test(command)) add(context, "unclear");
  const showsFiles = command === "show" || command === "cat-file";
  if (showsFiles && others.some((arg) => arg.includes(":") && isSecretPath(arg.replace(":", "/"))))
    add(context, "secret");
  context.effects.git.add(command);
  const rule = GIT_COMMANDS.get(command) ?? {};
  // With a setting or a git folder of its own, the repository's config no longer says where it connects to.
  const isRedirected = args.slice(0, -rest.length).some((arg) => /^(-c|--config-env|--git-dir)/.test(arg));
  apply(isRedirected ? { ...rule, reaches: "any" } : rule, others, context, command);
}
