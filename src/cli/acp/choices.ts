/** What an editor's menus offer: modes, models and slash commands. */
import type { AvailableCommand, SessionConfigOption, SessionModeState } from "@agentclientprotocol/sdk";
import { Refusal } from "../../../sync/refusal";
import type { Params } from "../../client/connection";
import type { Command } from "../../task/commands";
import type { ListedCommand } from "../../task/messages/command-list";
import type { Mode } from "../../task/policy/policy";
import { withProvider } from "../../task/route";
import { COMMAND_HELP } from "../../task/wording/commands";

export const MODES: Mode[] = ["ask", "auto", "plan", "safe"];

/** With what each takes. The modes have a menu of their own. */
const COMMANDS: [keyof typeof COMMAND_HELP, string?][] = [
  ["handoff", "DEVICE"],
  ["plan", "TEXT"],
  ["review", "BRANCH"],
  ["init", "TEXT"],
  ["compact", "FOCUS"],
  ["model", "NAME"],
  ["effort", "LEVEL"],
  ["budget", "steps N tokens N"],
  ["allow", "BOUNDARY"],
  ["ungrant", "BOUNDARY"],
  ["add-dir", "FOLDER"],
  ["forbid", "BOUNDARY"],
  ["read-only"],
  ["resume"],
  ["stop"],
];

export function commandsFor(custom: ListedCommand[]): AvailableCommand[] {
  const own = COMMANDS.map(([name, takes]) => ({ name, description: COMMAND_HELP[name].en, takes }));
  const isFree = (name: string) => ![...own, ...MODES.map((mode) => ({ name: mode }))].some((one) => one.name === name);
  const others = custom.flatMap(({ name, aliases = [], ...rest }) =>
    [name, ...aliases]
      .filter(isFree)
      .slice(0, 1)
      .map((free) => ({ ...rest, name: free })),
  );
  return [...own, ...others].map(({ name, description, takes }) => ({
    name,
    description,
    input: takes ? { hint: takes } : undefined,
  }));
}

/** An editor shows either `modes` or `configOptions`, so the mode is in both. */
export function menusFor(mode: Mode, model: string | undefined, models: string[]) {
  const availableModes = MODES.map((id) => ({ id, name: id, description: COMMAND_HELP[id].en }));
  const modes: SessionModeState = { currentModeId: mode, availableModes };
  const options = availableModes.map(({ id, ...rest }) => ({ value: id, ...rest }));
  const configOptions: SessionConfigOption[] = [
    { id: "mode", category: "mode", name: "Mode", type: "select", currentValue: mode, options },
  ];
  if (model) {
    const options = [...new Set([model, ...models])].map((name) => ({ value: name, name }));
    configOptions.push({ id: "model", category: "model", name: "Model", type: "select", currentValue: model, options });
  }
  return { modes, configOptions };
}

/** What the user has chosen for a task that its first prompt will start. */
export class Choices {
  /** Unset: the config's. */
  mode: Mode | undefined;
  readonly spec: Partial<Params<"start">["spec"]> = {};
  private isPlanning = false;

  constructor(
    private readonly usualMode: Mode = "ask",
    private readonly usualModel?: string,
  ) {}

  get shown(): { mode: Mode; model: string | undefined } {
    return {
      mode: this.isPlanning ? "plan" : (this.mode ?? this.usualMode),
      model: this.spec.model ?? this.usualModel,
    };
  }

  take(command: Command): void {
    const { spec } = this;
    if (command.kind === "mode") {
      this.isPlanning = command.mode === "plan";
      if (!this.isPlanning) this.mode = command.mode;
    } else if (command.kind === "restrict") {
      spec.readOnly ||= command.readOnly;
      spec.forbid = [...(spec.forbid ?? []), ...command.forbid];
    } else if (command.kind === "grant") spec.allow = [...(spec.allow ?? []), command.boundary];
    else if (command.kind === "ungrant") spec.allow = spec.allow?.filter((one) => one !== command.boundary);
    else if (command.kind === "model") spec.model = withProvider(command.name, this.shown.model);
    else if (command.kind === "effort") spec.effort = command.effort;
    else if (command.kind === "budget") spec.budget = { steps: command.steps, tokens: command.tokens };
    else throw new Refusal("There is no task yet. Say first what it should do.");
  }

  specFor(goal: string, folder: string, plan = this.isPlanning): Params<"start">["spec"] {
    const { mode, spec } = this;
    const allow = [...(spec.allow ?? []), ...(mode === "auto" ? ["run" as const] : [])];
    return { ...spec, goal, folder, allow, plan, safe: mode === "safe", asks: mode === "ask" || undefined };
  }
}
