/** Reads a whole command line: every part adds its effects, so the strictest part wins. */
import { type Assignment, type Command, forEachChild, parse, type Redirection, type SyntaxNode } from "unbash";
import { type Effects, forked, OUTPUT, type Scope, UNSET } from "./effects";
import { assign, invoke, namePath, type ShellContext } from "./invocation";
import { fieldsOf, textOfParts, textOfWord } from "./words";

/** Scripts within scripts, as by `bash -c` or `eval`, and loops within loops. */
const MAX_DEPTH = 12;
/** A loop over more values than this, or deeper down, is read once, with its variable unknown. */
const MAX_LOOP_VALUES = 16;
const MAX_LOOP_DEPTH = 2;
/** The parser takes seconds over thousands that are never closed. */
const MAX_OPEN_SUBSTITUTIONS = 64;
/** What has more parts than this is not read to its end, and asks. */
const MAX_NODES = 100_000;

const DECLARATIONS = ["export", "declare", "local", "readonly", "typeset"];

const REREAD = new Set(["CommandExpansion", "ProcessSubstitution", "ArithmeticExpansion"]);

/** A part counts for more where it takes longer: the parser reads a substitution's text again, and a scope is copied. */
const weightOf = (node: SyntaxNode, { variables, folder }: Scope): number =>
  1 +
  (variables.size + folder.length) / 200 +
  (REREAD.has(node.type) && "text" in node ? `${node.text}`.length / 8 : 0);

function isTooDeep(source: string): boolean {
  let open = 0;
  for (const [mark] of source.matchAll(/[$<>]\(|\)/g)) {
    open = Math.max(0, open + (mark === ")" ? -1 : 1));
    if (open > MAX_OPEN_SUBSTITUTIONS) return true;
  }
  return false;
}

class Reader {
  readonly effects: Effects = {
    effectKinds: new Set(),
    paths: [],
    ports: [],
    destinations: [],
    git: new Set(),
    programs: new Set(),
  };
  private nodes = 0;

  read(source: string, scope: Scope): void {
    if (scope.depth >= MAX_DEPTH || isTooDeep(source)) {
      this.giveUp();
      return;
    }
    scope.depth++;
    // A value that is pasted into a script may be any code at all.
    this.visit(parse(source.replaceAll(UNSET, OUTPUT)), scope);
    scope.depth--;
  }

  private giveUp(): void {
    this.effects.effectKinds.add("run").add("unclear");
  }

  private contextOf(scope: Scope): ShellContext {
    return { effects: this.effects, scope, nested: (source, inner) => this.read(source, inner) };
  }

  private children(node: SyntaxNode, scope: Scope): void {
    forEachChild(node, (child) => this.visit(child, scope));
  }

  private visit(node: SyntaxNode, scope: Scope): void {
    this.nodes += weightOf(node, scope);
    if (this.nodes > MAX_NODES) {
      this.giveUp();
      return;
    }
    switch (node.type) {
      case "Script":
        if (node.errors?.length) this.giveUp();
        break;
      case "Statement":
        if (!node.background) break;
        this.effects.effectKinds.add("run");
        this.children(node, forked(scope));
        return;
      case "Pipeline":
        for (const part of node.commands) this.visit(part, node.commands.length > 1 ? forked(scope) : scope);
        return;
      case "Subshell":
      case "CommandExpansion":
      case "ProcessSubstitution":
        this.children(node, forked(scope));
        return;
      case "Function":
      case "Coproc":
        this.effects.effectKinds.add("run");
        this.children(node, forked(scope));
        return;
      case "While":
      case "ArithmeticFor":
      case "Select":
        this.effects.effectKinds.add("run");
        break;
      case "For": {
        for (const word of node.wordlist ?? []) this.visit(word, scope);
        const values = node.wordlist?.flatMap((word) => fieldsOf(word, scope)) ?? [];
        const unrolled = values.length > 0 && values.length <= MAX_LOOP_VALUES && scope.depth <= MAX_LOOP_DEPTH;
        scope.depth++;
        for (const value of unrolled ? values : [UNSET]) {
          scope.variables.set(node.name.value, value.replaceAll(OUTPUT, UNSET));
          this.visit(node.body, scope);
        }
        scope.depth--;
        return;
      }
      case "Redirected":
        for (const redirect of node.redirects) this.visit(redirect, scope);
        this.visit(node.command, scope);
        return;
      case "Redirect": {
        const target = node.target ? textOfWord(node.target, scope) : "";
        const copies = node.operator.endsWith("&") && /^(\d+-?|-)$/.test(target);
        if (!copies) namePath(this.contextOf(scope), target, node.operator.includes(">") ? "write" : "read");
        break;
      }
      case "Command":
        this.children(node, scope);
        this.command(node, scope);
        return;
    }
    this.children(node, scope);
  }

  private command({ name, prefix, args, redirects }: Command, scope: Scope): void {
    const valueIn = ({ value }: Assignment) => (value.type === "Word" ? textOfWord(value, scope) : UNSET);
    const declares = !name || DECLARATIONS.includes(name.value);
    const argv = [...(name ? [name] : []), ...args].flatMap((arg) =>
      arg.type === "Word" ? fieldsOf(arg, scope) : `${arg.name}=${valueIn(arg)}`,
    );
    const assignments = [...prefix, ...(declares ? args : [])].filter((part) => part.type === "Assignment");
    const context = this.contextOf(declares || assignments.length === 0 ? scope : forked(scope));
    for (const assignment of assignments) assign(context, assignment.name, valueIn(assignment));
    if (argv[0] === "read") for (const variable of argv.slice(1)) scope.variables.delete(variable);
    if (!declares) invoke(argv, { ...context, stdin: stdinOf(redirects, scope) });
  }
}

function stdinOf(redirects: readonly Redirection[], scope: Scope): ShellContext["stdin"] {
  const last = redirects.findLast(({ operator }) => operator.startsWith("<"));
  if (last?.type === "HereDoc") return { text: last.body.parts ? textOfParts(last.body.parts, scope) : last.body.text };
  if (!last?.target) return undefined;
  const text = textOfWord(last.target, scope);
  if (last.type === "HereString") return { text };
  return text.startsWith("/dev/") ? undefined : {};
}

/** `variables` are those whose values the command's shell is known to have, such as HOME. */
export function effectsOf(command: string, folder: string, variables: Record<string, string>): Effects {
  const reader = new Reader();
  reader.read(command, { folder, variables: new Map(Object.entries(variables)), depth: 0 });
  return reader.effects;
}
