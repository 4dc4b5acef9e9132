/** Sets up MCP servers on a test's device. */
import { join } from "node:path";
import { type TestDevice, writeFiles } from "./world";

export const reference = (name: string, ...args: string[]) => ({
  command: process.execPath,
  args: [join(import.meta.dir, `../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});
export const setUp = (device: TestDevice, mcpServers: object) =>
  writeFiles(device.home, { "mcp.json": JSON.stringify({ mcpServers }) });
