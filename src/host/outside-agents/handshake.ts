/** The requests that come before the first prompt: initialize, authenticate if needed, session/new and session/set_mode. */
import { type ClientConnection, methods, type NewSessionResponse, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";
import { Refusal } from "../../../sync/refusal";
import { oneLine } from "../../task/plain";
import { isAuthRequired } from "./agent-process";
import type { Installed } from "./installed";

/** The ids of the authentication methods that read a key from the environment. The others may open a browser. */
const API_KEY_METHOD = /api.?key/i;

type Remote = ClientConnection["agent"];

export interface Handshake {
  sessionId: string;
  /** The agent's title, with the name and version that it reports. */
  name: string;
  /** False if it was to be put in a mode, and did not offer or accept that mode. */
  hasMode: boolean;
}

/** Some agents use a key in their environment only after an `authenticate` request. */
async function newSession(remote: Remote, cwd: string, methodIds: string[]): Promise<NewSessionResponse> {
  try {
    return await remote.request(methods.agent.session.new, { cwd, mcpServers: [] });
  } catch (error) {
    if (!isAuthRequired(error)) throw error;
    for (const methodId of methodIds) {
      const [result] = await Promise.allSettled([remote.request(methods.agent.authenticate, { methodId })]);
      if (result.status === "fulfilled") return newSession(remote, cwd, []);
    }
    throw error;
  }
}

async function setMode(remote: Remote, { sessionId, modes }: NewSessionResponse, agent: Installed): Promise<boolean> {
  const set = (modeId: string) => remote.request(methods.agent.session.setMode, { sessionId, modeId });
  // The user's own choice of mode must not fail silently.
  if (agent.own.mode) return !!modes && set(agent.own.mode).then(() => true);
  const mode = agent.preset?.asking.modes?.[0];
  if (!mode) return true;
  if (!modes?.availableModes.some(({ id }) => id === mode)) return false;
  const [result] = await Promise.allSettled([set(mode)]);
  return result.status === "fulfilled";
}

export async function handshake(remote: Remote, agent: Installed, cwd: string): Promise<Handshake> {
  const { protocolVersion, agentInfo, authMethods } = await remote.request(methods.agent.initialize, {
    protocolVersion: PROTOCOL_VERSION,
    // `terminal_output` is no part of the protocol, but without it some agents never send a command's output.
    clientCapabilities: { elicitation: { form: {} }, _meta: { terminal_output: true } },
  });
  if (protocolVersion !== PROTOCOL_VERSION)
    throw new Error(`it speaks version ${protocolVersion} of the protocol, and baton version ${PROTOCOL_VERSION}`);
  const { title, preset } = agent;
  if (preset?.archived && agentInfo?.name === preset.archived.agentName)
    throw new Refusal(
      `${title} is installed from ${preset.archived.npmPackage}, which is archived. Replace it, then resume: npm uninstall -g ${preset.archived.npmPackage} && npm install -g ${preset.npmPackage}`,
    );
  const methodIds = (authMethods ?? []).map(({ id }) => id).filter((id) => API_KEY_METHOD.test(id));
  const session = await newSession(remote, cwd, methodIds);
  return {
    sessionId: session.sessionId,
    name: agentInfo ? `${title} (${oneLine(`${agentInfo.name} ${agentInfo.version}`, 80)})` : title,
    hasMode: await setMode(remote, session, agent),
  };
}
