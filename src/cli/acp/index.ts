/** `baton acp`: serves the Agent Client Protocol on standard input and output. A session is a task, and has its id. */
import { type AgentContext, agent, ndJsonStream, PROTOCOL_VERSION, RequestError } from "@agentclientprotocol/sdk";
import { messageOf, Refusal } from "../../../sync/refusal";
import { connect, variables } from "../../client/connect";
import type { Connection } from "../../client/connection";
import { write } from "../../client/stdio";
import { CachedPromise } from "../../host/os/cached-promise";
import { realPathOf } from "../../host/os/fs";
import { Session, type SessionSetup } from "./session";

const LISTED = 100;
const [AUTH_REQUIRED, NOT_FOUND, INTERNAL] = [-32000, -32002, -32603];

const CAPABILITIES = {
  loadSession: true,
  promptCapabilities: { image: true, embeddedContext: true },
  mcpCapabilities: { http: true, sse: true },
  sessionCapabilities: { list: {}, resume: {}, close: {} },
};
/** The editor runs its own command line for baton with these arguments added. */
const SET_UP = { type: "terminal" as const, id: "setup", name: "Choose a model", args: ["--setup"] };

/** An editor shows an error's message, which the SDK would replace with "Internal error". */
const explained =
  <C, R>(handle: (context: C) => Promise<R>) =>
  (context: C): Promise<R> =>
    handle(context).catch((error) => {
      if (error instanceof RequestError) throw error;
      throw new RequestError(
        error instanceof Refusal && error.code === "unknown" ? NOT_FOUND : INTERNAL,
        messageOf(error),
      );
    });

export async function serveAcp(): Promise<void> {
  const sessions = new Map<string, Session>();
  const connection = new CachedPromise<Connection>();
  /** An editor stays open for days, so a daemon that has gone is started again when it is next needed. */
  const daemon = () =>
    connection.get(async () => {
      const opened = await connect();
      opened.lost.on(() => void connection.take());
      return opened;
    });

  function open(id: string, setup: SessionSetup, client: AgentContext, nonce?: string): Session {
    sessions.get(id)?.close();
    const session = new Session(id, setup, { client, daemon }, nonce);
    sessions.set(id, session);
    return session;
  }
  async function reopen(setup: SessionSetup & { sessionId: string }, client: AgentContext, replays: boolean) {
    const id = await (await daemon()).call("task", { task: setup.sessionId });
    if (id !== setup.sessionId) throw new Refusal(`Give the task's whole id: ${id}`);
    return open(id, setup, client).begin(replays);
  }
  function sessionOf({ sessionId }: { sessionId: string }): Session {
    const session = sessions.get(sessionId);
    if (!session) throw new Refusal(`The session ${sessionId} is not open. Load it first.`, "unknown");
    return session;
  }
  async function requireModel(): Promise<string> {
    const { model, advice = "" } = await (await daemon()).call("setup", { variables: variables() });
    if (!model) throw new RequestError(AUTH_REQUIRED, advice);
    return model;
  }

  const output = new WritableStream<Uint8Array>({ write: (bytes) => write(bytes) });
  const editor = agent({ name: "baton" })
    .onRequest("initialize", ({ params }) => ({
      protocolVersion: PROTOCOL_VERSION,
      agentInfo: { name: "baton", version: VERSION },
      agentCapabilities: CAPABILITIES,
      authMethods: params.clientCapabilities?.auth?.terminal ? [SET_UP] : [],
    }))
    .onRequest(
      "authenticate",
      explained(() => requireModel().then(() => ({}))),
    )
    .onRequest(
      "session/new",
      explained(async ({ params, client }) => {
        const model = await requireModel();
        const { id, nonce } = await (await daemon()).call("reserve", {});
        return { sessionId: id, ...(await open(id, params, client, nonce).begin(false, model)) };
      }),
    )
    .onRequest(
      "session/load",
      explained(({ params, client }) => reopen(params, client, true)),
    )
    .onRequest(
      "session/resume",
      explained(({ params, client }) => reopen(params, client, false)),
    )
    .onRequest(
      "session/list",
      explained(async ({ params }) => listed(await daemon(), params)),
    )
    .onRequest(
      "session/prompt",
      explained(async ({ params }) => ({ stopReason: await sessionOf(params).prompt(params.prompt) })),
    )
    .onRequest(
      "session/set_mode",
      explained(async ({ params }) =>
        sessionOf(params)
          .choose("mode", params.modeId)
          .then(() => ({})),
      ),
    )
    .onRequest(
      "session/set_config_option",
      explained(async ({ params }) => sessionOf(params).choose(params.configId, String(params.value))),
    )
    .onRequest(
      "session/close",
      explained(async ({ params }) => {
        sessionOf(params).close();
        sessions.delete(params.sessionId);
        return {};
      }),
    )
    .onNotification("session/cancel", ({ params }) => sessions.get(params.sessionId)?.cancel())
    .connect(ndJsonStream(output, Bun.stdin.stream()));
  await editor.closed;
}

/** The tasks of one folder, wherever they were begun and wherever they are now. The newest come first. */
async function listed(daemon: Connection, { cwd, cursor }: { cwd?: string | null; cursor?: string | null }) {
  const real = cwd && realPathOf(cwd);
  const tasks = (await daemon.call("list", {})).tasks
    .filter(({ typed, forgotten }) => !typed && !forgotten)
    .filter(({ folder, workspace }) => !real || folder === real || workspace === real)
    .sort((a, b) => b.updatedAt - a.updatedAt);
  const first = Number(cursor) || 0;
  const sessions = tasks.slice(first, first + LISTED).map(({ id, goal, folder, workspace, updatedAt }) => ({
    sessionId: id,
    cwd: cwd ?? workspace ?? folder ?? "/",
    title: goal,
    updatedAt: new Date(updatedAt).toISOString(),
  }));
  return { sessions, nextCursor: first + LISTED < tasks.length ? String(first + LISTED) : undefined };
}
