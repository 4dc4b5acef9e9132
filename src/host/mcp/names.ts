/** The name by which a model calls an MCP server's tool. */
import { MCP_TOOL } from "../../task/step-traits";
import { nodeCrypto } from "../os/crypto";

const MAX_NAME_CHARS = 64;

/** A name that every vendor takes. One that had to be altered, or could be another server's, ends in a hash. */
export function toolNameOf(server: string, tool: string): string {
  const name = `${MCP_TOOL}${server}__${tool}`;
  const safe = name.replace(/[^\w-]/g, "_");
  if (safe === name && name.length <= MAX_NAME_CHARS && !/__|_$/.test(server)) return name;
  return `${safe.slice(0, MAX_NAME_CHARS - 9)}_${nodeCrypto.hash(JSON.stringify([server, tool])).slice(0, 8)}`;
}
