/** What a reported call would need if baton itself made it, and how its card reads. */
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { Refusal } from "../../../sync/refusal";
import { needToWrite } from "../../agent/files/folder";
import type { Plan } from "../../agent/ports";
import type { AgentAccess, Boundary, Need } from "../../task/boundary";
import { oneLine } from "../../task/plain";
import type { Call, TaskState } from "../../task/state";
import type { ToolContext } from "../home/tool-context";
import type { Shell } from "../shell/shell";
import { bashTool } from "../tools/bash";
import { fileVersionOf } from "../tools/files";
import { locate, needToRead } from "../tools/locate";
import type { Report } from "./report";

const MAX_CARD_CHARS = 4 * 1024 * 1024;
const MAX_REASON_CHARS = 500;
const DIFF_MS = 1000;
/** Codex ends its reason with choices that baton does not offer. */
const OWN_CHOICES = /^(Proposed Amendment|Available Decisions):.*/ms;

type Assessment = Pick<Plan, "need" | "action" | "inputs">;

export const boundaryOf = (tool: string): Boundary =>
  tool === "edit" ? "edit" : tool === "fetch" ? "network" : tool === "bash" || tool === "tool" ? "run" : "read";

function mergeNeeds(first: Boundary, needs: Need[]): Need {
  const [strictest = first, ...rest] = new Set(needs.flatMap(({ boundaries }) => boundaries));
  const cautions = [...new Set(needs.flatMap((need) => need.cautions))];
  return { boundaries: [strictest, ...rest], cautions, command: false };
}

const describe = ({ title, input }: Report): string => (input ? `${title}\n${JSON.stringify(input, null, 2)}` : title);

export class PermissionPlanner {
  private readonly bash;

  constructor(
    private readonly place: ToolContext,
    shell: Shell,
    private readonly asksForReads: boolean,
  ) {
    this.bash = bashTool(place, shell);
  }

  async assess(report: Report, access: AgentAccess, state: TaskState, call: Call): Promise<Assessment> {
    if (!report.permission?.options.some(({ kind }) => kind === "allow_once"))
      throw new Refusal(`${access.title} offered no way to allow this only once.`, "denied");
    const { need, action, inputs } = await (report.tool === "bash"
      ? this.command(report, access, state, call)
      : this.other(report));
    if (action.text.length > MAX_CARD_CHARS)
      throw new Refusal(`The request is over the limit of ${MAX_CARD_CHARS >> 20} MB.`);
    const reason = oneLine(report.text.replace(OWN_CHOICES, ""), MAX_REASON_CHARS) || undefined;
    return { need: { ...need, outsideAgent: access }, action: { ...action, reason }, inputs };
  }

  private async command(report: Report, { reach }: AgentAccess, state: TaskState, call: Call): Promise<Assessment> {
    const command = report.command ?? report.title;
    const { need, action, inputs } = await this.bash.plan({ command, host: reach === "host" }, state, call);
    // baton's own command runs read-only if it seems only to read. This one does not, and the agent saw cause to ask.
    const isLooser =
      reach === "write" && !this.asksForReads && !need.boundaries.some((boundary) => /^(run|host)$/.test(boundary));
    const others = need.boundaries.filter((boundary) => boundary !== "read");
    return { need: isLooser ? { ...need, boundaries: ["run", ...others] } : need, action, inputs };
  }

  private async other(report: Report): Promise<Assessment> {
    const { place } = this;
    const { tool, title, url } = report;
    const files = report.paths.map((path) => locate(place, path));
    const target = files.map(({ real }) => real).join(", ") || undefined;
    if (tool === "edit") {
      const options = { headerOptions: FILE_HEADERS_ONLY, timeout: DIFF_MS };
      const patches = report.diffs.map(({ path, oldText, newText }) => {
        const { name } = locate(place, path);
        const patch = createTwoFilesPatch(name, name, oldText ?? "", newText, undefined, undefined, options);
        return patch ?? `+++ ${name}\n${newText.replace(/^/gm, "+")}\n`;
      });
      const text = patches.join("").trimEnd() || describe(report);
      const open = files.filter(({ inside, secret }) => inside && !secret);
      return {
        need: mergeNeeds("edit", files.map(needToWrite)),
        action: { kind: "edit", text, target: target ?? title },
        inputs: await Promise.all(open.map(({ real }) => fileVersionOf(place, real))),
      };
    }
    if (tool === "read" || tool === "search")
      return {
        need: mergeNeeds("read", files.map(needToRead)),
        action: { kind: "read", text: title, target },
        inputs: [],
      };
    if (tool === "fetch")
      return { need: mergeNeeds("network", []), action: { kind: "fetch", text: url ?? title }, inputs: [] };
    const need: Need = { boundaries: ["run"], cautions: ["unclear"], command: false };
    return { need, action: { kind: "tool", text: describe(report), target }, inputs: [] };
  }
}
