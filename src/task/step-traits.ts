/**
 * What a recorded tool name says about a step. The fold and the views have only records to go by, and the tool may not
 * exist on this device, so they look it up here. A tool that is about to run declares its own `ToolTraits` instead.
 */

export interface StepTraits {
  /** Its `command` argument, and its title, are a shell command. */
  runsCommand?: boolean;
  /** It changes one file, with text that the model wrote. Its result brings in no outside content. */
  editsFile?: boolean;
  /** Its output is for the model, so a view need not show it when the step succeeds. */
  isQuiet?: boolean;
  /** Its artifacts may include pictures for the model. */
  returnsImages?: boolean;
  /** It starts an outside agent, which can still write files after the last step that it reports. */
  startsAgent?: boolean;
  /** It is a phone's request to move the task to a computer. */
  needsComputer?: boolean;
}

/** How the names of MCP tools start. */
export const MCP_TOOL = "mcp__";

const MCP: StepTraits = { returnsImages: true };

const TRAITS = new Map<string, StepTraits>([
  ["read", { isQuiet: true, returnsImages: true }],
  ["skill", { isQuiet: true }],
  ["list", { isQuiet: true }],
  ["search", { isQuiet: true }],
  ["fetch", { isQuiet: true }],
  ["write", { isQuiet: true, editsFile: true }],
  ["edit", { isQuiet: true, editsFile: true }],
  ["ask_user", { isQuiet: true }],
  ["plan", { isQuiet: true }],
  ["checklist", { isQuiet: true }],
  ["bash", { runsCommand: true }],
  ["desktop", { returnsImages: true }],
  ["photo", { returnsImages: true }],
  ["agent", { startsAgent: true }],
  ["hand_back", { needsComputer: true }],
]);

/** Takes a step, or the control fields of an ask, an intent or a receipt. */
export const traitsOf = ({ tool }: { tool: string }): StepTraits =>
  TRAITS.get(tool) ?? (tool.startsWith(MCP_TOOL) ? MCP : {});
