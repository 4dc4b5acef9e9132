/** An editor's side of `baton acp`, through the ACP SDK's client, which checks each message against the schema. */
import { client, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";
import { BINARY, type TestDevice, until } from "./world";

export async function editorOn(device: TestDevice) {
  const child = Bun.spawn([BINARY, "acp"], { env: device.env, stdio: ["pipe", "pipe", "inherit"] });
  const input = new WritableStream({
    write(bytes) {
      child.stdin.write(bytes);
      child.stdin.flush();
    },
  });
  const updates = [];
  const requests = [];
  const { agent } = client({ name: "editor" })
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest(
      "session/request_permission",
      ({ params, signal }) =>
        new Promise((resolve) => {
          const choose = (optionId: string) => resolve({ outcome: { outcome: "selected", optionId } });
          requests.push({ ...params, signal, choose });
        }),
    )
    .connect(ndJsonStream(input, child.stdout));
  await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION });
  const all = (kind: string) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  return {
    agent,
    updates,
    all,
    text: (kind = "agent_message_chunk") =>
      all(kind)
        .map(({ content }) => content.text)
        .join(""),
    /** The tool calls as the editor would show them now. */
    calls: () =>
      all("tool_call").map((call) =>
        Object.assign({}, call, ...all("tool_call_update").filter(({ toolCallId }) => toolCallId === call.toolCallId)),
      ),
    /** The next request for permission. */
    asked: () => until(() => requests.shift()),
    async open(cwd: string, mcpServers = []) {
      const session = await agent.request("session/new", { cwd, mcpServers });
      const { sessionId } = session;
      const prompt = async (...blocks) => {
        const prompt = blocks.map((block) => (typeof block === "string" ? { type: "text", text: block } : block));
        return (await agent.request("session/prompt", { sessionId, prompt })).stopReason;
      };
      const setMode = (modeId: string) => agent.request("session/set_mode", { sessionId, modeId });
      return {
        ...session,
        id: sessionId,
        prompt,
        setMode,
        cancel: () => agent.notify("session/cancel", { sessionId }),
      };
    },
    async close() {
      child.stdin.end();
      return child.exited;
    },
    [Symbol.dispose]: () => child.kill("SIGKILL"),
  };
}
