/** One of an agent's tool calls, merged from the updates that the agent sends. baton has verified none of it. */
import type { PermissionOption, RequestPermissionResponse, ToolCallUpdate, ToolKind } from "@agentclientprotocol/sdk";
import * as z from "zod/mini";
import { commandLine } from "../../task/plain";

const field = <T extends z.ZodMiniType>(schema: T) => z.catch(z.optional(schema), undefined);
const Input = z.object({
  command: field(z.union([z.string(), z.array(z.string())])),
  url: field(z.string()),
  questions: field(z.array(z.unknown())),
});
const Output = z.object({
  exit_code: field(z.int()),
  formatted_output: field(z.string()),
  output: field(z.string()),
  content: field(z.string()),
  error: field(z.string()),
  metadata: field(z.object({ exit: field(z.int()) })),
});

const TerminalData = z.object({ data: z.string() });
const Meta = z.object({
  terminal_output: field(TerminalData),
  terminal_output_delta: field(TerminalData),
  terminal_exit: field(z.object({ exit_code: field(z.int()) })),
});
/** How much output is buffered until the call's step begins. */
const MAX_UNSHOWN_CHARS = 4_000_000;

/** The name that a step of each kind is recorded under. */
export const TOOLS = {
  execute: "bash",
  edit: "edit",
  delete: "edit",
  move: "edit",
  read: "read",
  search: "search",
  fetch: "fetch",
  think: "think",
  switch_mode: "tool",
  other: "tool",
} as const satisfies Record<ToolKind, string>;

export interface Permission {
  options: PermissionOption[];
  answer(response: RequestPermissionResponse): void;
}

export class Report {
  /**
   * `new`: not in the history. `queued`: about to be recorded. `running`: its step is running. `outlived`: its step
   * ended before it did. `closed`: there is no more to record.
   */
  stage: "new" | "queued" | "running" | "outlived" | "closed" = "new";
  /** Set while the agent waits for the answer. */
  permission: Permission | undefined;
  /** How its last permission request was answered. */
  decision: "allowed" | "refused" | undefined;
  private fields: ToolCallUpdate;
  /** Set once output has come in chunks: what has not been shown yet. */
  private chunks: string | undefined;
  private shown = "";
  /** Its text before it ran, which is no output. */
  private pendingText: string | undefined;
  private exit: number | undefined;

  constructor(toolCallId: string) {
    this.fields = { toolCallId };
  }

  update(update: ToolCallUpdate): void {
    const given = Object.entries(update).filter(([, value]) => value !== undefined && value !== null);
    this.fields = { ...this.fields, ...Object.fromEntries(given) };
    const { terminal_output, terminal_output_delta, terminal_exit } = Meta.safeParse(update._meta).data ?? {};
    const chunk = (terminal_output ?? terminal_output_delta)?.data;
    if (chunk) this.chunks = ((this.chunks ?? "") + chunk).slice(-MAX_UNSHOWN_CHARS);
    this.exit ??= terminal_exit?.exit_code;
    if (this.status === "pending") this.pendingText = this.text;
  }

  /** Frees what a long session would otherwise pile up. */
  close(): void {
    this.stage = "closed";
    this.fields = { toolCallId: this.fields.toolCallId };
    [this.chunks, this.pendingText, this.shown] = [undefined, undefined, ""];
  }

  get tool() {
    return TOOLS[this.fields.kind ?? "other"];
  }

  get status() {
    return this.fields.status ?? "pending";
  }

  get isOver(): boolean {
    return this.status === "completed" || this.status === "failed";
  }

  /** Some agents never say that a command has begun, so one whose command line is known is taken to have. */
  get hasBegun(): boolean {
    return this.status !== "pending" || this.command !== undefined;
  }

  get title(): string {
    const { title, name } = this.fields;
    return title || name || this.tool;
  }

  get input(): unknown {
    return this.fields.rawInput;
  }

  get command(): string | undefined {
    const command = Input.safeParse(this.input).data?.command;
    if (!Array.isArray(command)) return command;
    const [shell = "", flag = "", line] = command;
    return command.length === 3 && /\b(ba|z|da)?sh$/.test(shell) && /^-l?c$/.test(flag) ? line : commandLine(command);
  }

  get url(): string | undefined {
    return Input.safeParse(this.input).data?.url;
  }

  get isQuestion(): boolean {
    return Input.safeParse(this.input).data?.questions !== undefined;
  }

  get diffs() {
    return (this.fields.content ?? []).filter((content) => content.type === "diff");
  }

  get paths(): string[] {
    return [...new Set([...this.diffs, ...(this.fields.locations ?? [])].map(({ path }) => path))];
  }

  /** Before it runs, the agent's description of it; later, its output. */
  get text(): string {
    return (this.fields.content ?? [])
      .flatMap((item) => (item.type === "content" && item.content.type === "text" ? item.content.text : []))
      .join("\n");
  }

  get result(): { ok: boolean; exit?: number } {
    const { exit_code, metadata } = Output.safeParse(this.fields.rawOutput).data ?? {};
    const exit = exit_code ?? metadata?.exit ?? this.exit;
    return { ok: this.status === "completed" && !exit, exit };
  }

  /** The output that is new since the last call. Agents send it in chunks, or all of it again each time. */
  takeOutput(): string {
    const { chunks, shown, isOver } = this;
    if (chunks !== undefined) {
      this.chunks = "";
      return chunks;
    }
    const { rawOutput } = this.fields;
    const { formatted_output, output, content, error } = Output.safeParse(rawOutput).data ?? {};
    const last = typeof rawOutput === "string" ? rawOutput : (formatted_output ?? output ?? content ?? error);
    const whole = (isOver ? last : undefined) ?? (this.text === this.pendingText ? "" : this.text);
    const grew = whole.startsWith(shown);
    if (!grew && (!isOver || shown.includes(whole.trim()))) return "";
    this.shown = whole;
    return grew ? whole.slice(shown.length) : `\n${whole}`;
  }

  /** Never "always": each request has to come back to the gate. */
  decide(allow: boolean): void {
    const { options = [], answer } = this.permission ?? {};
    const option = options.find(({ kind }) => kind === (allow ? "allow_once" : "reject_once"));
    this.permission = undefined;
    this.decision = allow ? "allowed" : "refused";
    answer?.({ outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } });
  }
}
