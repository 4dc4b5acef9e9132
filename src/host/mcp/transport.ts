/** How a server is reached: as a program that dies with the daemon, or over HTTP. */
import { mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import {
  type FetchLike,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { Refusal } from "../../../sync/refusal";
import { modelKeyNames } from "../../agent/models";
import { isWithin } from "../../task/policy/paths";
import { readConfig } from "../home/config";
import type { ToolContext } from "../home/tool-context";
import { userFoldersOf } from "../home/user-folders";
import { ifAccessible } from "../os/fs";
import { pathOutside } from "../os/programs";
import { withoutSecrets } from "../shell/environment";
import { underReaper } from "../shell/reaper";
import { tokenSource } from "./oauth";
import { hasOwnToken, type McpConfig, type McpEndpoint } from "./settings";
import { MAX_MESSAGE_BYTES, StdioTransport, type TransportEvents } from "./stdio-transport";

const END_SESSION_MS = 1000;

export type McpContext = Omit<ToolContext, "task">;

export interface McpConnection {
  transport: Transport;
  /** Tells a remote server that its session is over. */
  endSession?(): Promise<unknown>;
}

export function connectTo({ name, address }: McpConfig, context: McpContext, events: TransportEvents): McpConnection {
  if (address.transport === "stdio") return { transport: program(address, context, events) };
  const authProvider = hasOwnToken(address) ? undefined : tokenSource(name, address.url, context);
  const options = { requestInit: { headers: address.headers }, authProvider, fetch: bounded(events) };
  if (address.transport === "sse") return { transport: new SSEClientTransport(new URL(address.url), options) };
  const transport = new StreamableHTTPClientTransport(new URL(address.url), options);
  // If this fails, the session only expires on the server.
  const endSession = () =>
    Promise.race([transport.terminateSession().catch(() => undefined), Bun.sleep(END_SESSION_MS)]);
  return { transport, endSession };
}

function program(
  address: Extract<McpEndpoint, { transport: "stdio" }>,
  context: McpContext,
  events: TransportEvents,
): Transport {
  const { home, variables, workspace } = context;
  // npx, python and their like run what they find in the current folder, so by default that is not the workspace.
  const cwd = address.cwd ?? join(home.mcp, "folder");
  if (!address.cwd) mkdirSync(cwd, { recursive: true, mode: 0o700 });
  if (!ifAccessible(() => statSync(cwd))?.isDirectory()) throw new Refusal(`its cwd, ${cwd}, is not a folder`);
  // Nor is the workspace on its PATH, unless that is the home folder, where the user's own programs are installed.
  const holdsHome = isWithin(workspace, userFoldersOf(context).user);
  const PATH = pathOutside({ variables, workspace: holdsHome ? undefined : workspace });
  const inherited = withoutSecrets(variables, modelKeyNames(readConfig(home.config).providers));
  const own = { ...inherited, PATH, ...address.env };
  const path = Bun.which(address.command, { PATH: own.PATH, cwd });
  if (!path)
    throw new Refusal(
      `there is no program called "${address.command}" outside the workspace. Install it, or give its full path`,
    );
  return new StdioTransport(underReaper(context, own, [path, ...address.args]), cwd, events);
}

/** Ends a response that goes on for ever. Bun's own limit on silence is off, since each call has its own. */
const bounded =
  (events: TransportEvents): FetchLike =>
  async (url, init) => {
    const options = { ...init, timeout: false };
    const response = await fetch(url, options);
    if (!response.ok || !response.body) return response;
    let left = MAX_MESSAGE_BYTES;
    const counting = new TransformStream<Uint8Array, Uint8Array>({
      transform(bytes, stream) {
        left -= bytes.length;
        if (left >= 0) return stream.enqueue(bytes);
        events.onTooLarge();
        stream.terminate();
      },
    });
    return new Response(response.body.pipeThrough(counting), response);
  };
