/**
 * `bun run order` records which functions a prompt and its first steps use, in build/order. The build puts those side
 * by side, so that a process loads a tenth less of the binary. An old recording only gains less.
 */
import { join } from "node:path";
import { buildBinary, orderFile } from "../../build/binary";
import { targetNamed } from "../../build/targets";
import { call, type Turn } from "../support/model";
import { until, world } from "../support/world";

const command: string[] = [];
await using w = await world({ command, api: "openai" });
const binary = join(w.folder(), "baton");
await buildBinary(targetNamed(), binary, "recording");
command.push(binary);
const laptop = w.device("laptop");

async function record(name: "prompt" | "steps", ...script: Turn[]): Promise<void> {
  w.model.script(...script, "Done.");
  const daemon = laptop.spawn(["daemon", "--background"], { env: { BUN_AOT_ORDER_OUT: orderFile(name) } });
  await until(() => daemon.stdout);
  const env = name === "prompt" ? { BUN_AOT_ORDER_OUT: orderFile("command") } : {};
  await laptop.ok(["run", "--auto", "do it"], { cwd: w.repo(), env });
  await laptop.ok(["daemon", "stop"]);
  await daemon.done;
}

await record("prompt");
await record(
  "steps",
  call("read", { path: "README.md" }),
  call("bash", { command: "echo a" }),
  call("bash", { command: "echo a >> b" }),
);
