/** What an MCP server costs a task that does not call it, and one that does. */
import { strictEqual } from "node:assert";
import { join } from "node:path";
import { call } from "../support/model";
import { type TestDevice, world, writeFiles } from "../support/world";
import { type Figures, median, timed } from "./figures";
import { megabytesOf } from "./usage";

const STARTS = 15;
const SERVER = join(import.meta.dir, "../../node_modules/@modelcontextprotocol/server-everything/dist/index.js");

export async function mcp(): Promise<Figures> {
  await using w = await world();
  const [bare, fitted] = [w.device("bare"), w.device("fitted")];
  const mcpServers = { all: { command: process.execPath, args: [SERVER] } };
  writeFiles(fitted.home, { "mcp.json": JSON.stringify({ mcpServers }) });
  await fitted.ok(["mcp"]);
  w.model.script("Hello.");
  const times = new Map<TestDevice, number[]>([bare, fitted].map((device) => [device, []]));
  for (let start = 0; start < STARTS; start++)
    for (const [device, taken] of times) {
      await device.kill();
      taken.push(await timed(() => device.ok(["run", "hello"])));
    }
  const figures: Figures = {
    "Prompt to answer, cold, with no MCP server, ms": median(times.get(bare) ?? []),
    "The same with one that is not called, ms": median(times.get(fitted) ?? []),
    "The daemon's peak memory with no MCP server, MB": megabytesOf(await bare.pid(), "VmHWM"),
    "The same with one that is not called, MB": megabytesOf(await fitted.pid(), "VmHWM"),
  };
  w.model.script(call("mcp__all__echo", { message: "hi" }), "Done.");
  const use = async () =>
    strictEqual((await fitted.json(["run", "echo", "--allow", "mcp:all"])).steps[0].outcome, "ok");
  return { ...figures, "A task that starts the server and calls it once, ms": await timed(use) };
}
