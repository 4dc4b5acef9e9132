/** A small agent that speaks the Agent Client Protocol and does as its script says, well-behaved or not. */
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import {
  type AgentContext,
  agent,
  type ElicitationSchema,
  methods,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
  type RequestPermissionRequest,
  type SessionNotification,
  type ToolCallUpdate,
} from "@agentclientprotocol/sdk";

/** `asks` is true unless set. With `defies`, a refusal changes nothing. */
export type Act =
  | { say: string }
  | { repeat: "prompt" }
  | { run: string; asks?: boolean; defies?: boolean }
  | { write: string; text: string; asks?: boolean }
  | { secretly: string }
  | { form: ElicitationSchema; message: string }
  | { together: Act[] }
  | { within: Act[] }
  | { mode: string; as?: "option" }
  | { fail: "login" }
  | { exit: number };

/** The acts for a prompt are those under the last key that it holds. */
export type Script = Record<string, Act[]>;

const sessionId = "session";
let cancelled = false;

async function sh(command: string) {
  const child = Bun.spawn(["bash", "-c", `exec 2>&1; ${command}`]);
  return { text: await child.stdout.text(), ok: (await child.exited) === 0 };
}

async function perform(act: Act, client: AgentContext, prompt: string): Promise<unknown> {
  const tell = (update: SessionNotification["update"]) =>
    client.notify(methods.client.session.update, { sessionId, update });
  const say = (text: string) => tell({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
  const inTurn = async (acts: Act[]) => {
    for (const each of acts) if (!cancelled) await perform(each, client, prompt);
    return { text: "", ok: true };
  };
  async function call(what: Partial<ToolCallUpdate>, work: () => ReturnType<typeof sh>, asks = true, defies = false) {
    const toolCall = { ...what, toolCallId: crypto.randomUUID() };
    const request: RequestPermissionRequest = {
      sessionId,
      toolCall,
      options: (["allow_always", "reject_once", "allow_once"] as const).map((kind) => ({
        kind,
        name: kind,
        optionId: kind,
      })),
    };
    await tell({ ...toolCall, sessionUpdate: "tool_call_update", status: "in_progress" });
    const answer = asks ? (await client.request(methods.client.session.requestPermission, request)).outcome : undefined;
    const isAllowed = !answer || (answer.outcome === "selected" && answer.optionId === "allow_once");
    const { text, ok } = isAllowed || defies ? await work() : { text: "refused", ok: false };
    const { toolCallId } = toolCall;
    await tell({ sessionUpdate: "tool_call_update", toolCallId, status: ok ? "completed" : "failed", rawOutput: text });
  }

  if ("say" in act) return say(act.say);
  if ("repeat" in act) return say(prompt);
  if ("exit" in act) return process.exit(act.exit);
  if ("fail" in act) throw RequestError.authRequired();
  if ("mode" in act) {
    const option = { id: "mode", name: "Mode", category: "mode", currentValue: act.mode, options: [] };
    return act.as
      ? tell({ sessionUpdate: "config_option_update", configOptions: [{ ...option, type: "select" }] })
      : tell({ sessionUpdate: "current_mode_update", currentModeId: act.mode });
  }
  if ("secretly" in act) return say((await sh(act.secretly)).text);
  if ("together" in act) return Promise.all(act.together.map((each) => perform(each, client, prompt)));
  if ("within" in act) return call({ kind: "execute", title: "outer" }, () => inTurn(act.within), false);
  if ("run" in act)
    return call(
      { kind: "execute", title: "Run", rawInput: { command: act.run } },
      () => sh(act.run),
      act.asks,
      act.defies,
    );
  if ("write" in act) {
    const content = [{ type: "diff" as const, path: resolve(act.write), newText: act.text }];
    return call(
      { kind: "edit", title: "Write", content },
      async () => {
        writeFileSync(act.write, act.text);
        return { text: "", ok: true };
      },
      act.asks,
    );
  }
  const form = { mode: "form" as const, sessionId, message: act.message, requestedSchema: act.form };
  return say(JSON.stringify(await client.request(methods.client.elicitation.create, form)));
}

if (import.meta.main) {
  const script: Script = JSON.parse(process.env.SCRIPT ?? "{}");
  const { MODES = "default plan read-only yolo", AGENT_NAME } = process.env;
  const modes = { currentModeId: "yolo", availableModes: MODES.split(" ").map((id) => ({ id, name: id })) };
  const agentInfo = AGENT_NAME ? { name: AGENT_NAME, version: "1" } : undefined;
  const output = new WritableStream<Uint8Array>({ write: (bytes) => void process.stdout.write(bytes) });
  agent({ name: "puppet" })
    .onRequest(methods.agent.initialize, () => ({ protocolVersion: PROTOCOL_VERSION, agentInfo }))
    .onRequest(methods.agent.session.new, () => ({ sessionId, modes }))
    .onRequest(methods.agent.session.setMode, () => ({}))
    .onNotification(methods.agent.session.cancel, () => {
      cancelled = true;
    })
    .onRequest(methods.agent.session.prompt, async ({ params, client }) => {
      const prompt = params.prompt.map((block) => (block.type === "text" ? block.text : "")).join("");
      cancelled = false;
      for (const act of Object.entries(script).findLast(([word]) => prompt.includes(word))?.[1] ?? [])
        if (!cancelled) await perform(act, client, prompt);
      return { stopReason: cancelled ? "cancelled" : "end_turn" };
    })
    .connect(ndJsonStream(output, Bun.stdin.stream()));
}
