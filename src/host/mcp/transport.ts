/** How a server is reached: as a program that dies with the daemon, or over HTTP. */
import { mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { FetchLike, Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { Refusal } from "../../../sync/refusal";
import { modelKeyNames } from "../../agent/models";
import { readConfig } from "../home/config";
import type { ToolContext } from "../home/tool-context";
import { ifAccessible } from "../os/fs";
import { withoutSecrets } from "../shell/environment";
import { guarded } from "../shell/reaper";
import { type Listener, MAX_MESSAGE_BYTES, Pipes } from "./pipes";
import type { Address } from "./settings";

const FAREWELL_MS = 1000;

export type Surroundings = Omit<ToolContext, "task">;

export interface Line {
  transport: Transport;
  /** Tells a remote server that its session is over. */
  farewell?(): Promise<unknown>;
}

export function lineTo(address: Address, place: Surroundings, listener: Listener): Line {
  if (address.transport === "stdio") return { transport: program(address, place, listener) };
  const options = { requestInit: { headers: address.headers }, fetch: bounded(listener) };
  if (address.transport === "sse") return { transport: new SSEClientTransport(new URL(address.url), options) };
  const transport = new StreamableHTTPClientTransport(new URL(address.url), options);
  // A session that the server never hears the end of only expires there.
  const farewell = () => Promise.race([transport.terminateSession().catch(() => undefined), Bun.sleep(FAREWELL_MS)]);
  return { transport, farewell };
}

function program(
  address: Extract<Address, { transport: "stdio" }>,
  place: Surroundings,
  listener: Listener,
): Transport {
  const { home, variables } = place;
  // npx, python and their like run what they find in the current folder, so by default that is not the workspace.
  const cwd = address.cwd ?? join(home.mcp, "folder");
  if (!address.cwd) mkdirSync(cwd, { recursive: true, mode: 0o700 });
  if (!ifAccessible(() => statSync(cwd))?.isDirectory()) throw new Refusal(`its cwd, ${cwd}, is not a folder`);
  const own = { ...withoutSecrets(variables, modelKeyNames(readConfig(home.config).providers)), ...address.env };
  const path = Bun.which(address.command, { PATH: own.PATH ?? "", cwd });
  if (!path) throw new Refusal(`there is no program called "${address.command}". Install it, or give its full path`);
  return new Pipes(guarded(place, own, [path, ...address.args]), cwd, listener);
}

/** Ends a response that goes on for ever. Bun's own limit on silence is off, since each call has its own. */
const bounded =
  (listener: Listener): FetchLike =>
  async (url, init) => {
    const options = { ...init, timeout: false };
    const response = await fetch(url, options);
    if (!response.ok || !response.body) return response;
    let left = MAX_MESSAGE_BYTES;
    const counting = new TransformStream<Uint8Array, Uint8Array>({
      transform(bytes, stream) {
        left -= bytes.length;
        if (left >= 0) return stream.enqueue(bytes);
        listener.tooLarge();
        stream.terminate();
      },
    });
    return new Response(response.body.pipeThrough(counting), response);
  };
