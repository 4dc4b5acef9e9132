/** The part of `bun run real` that runs in the namespaces: each route's scenario, and a line for each check. */
import { expect } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../sync/refusal";
import { MODEL, PROJECT, VERSIONS } from "./install";
import { ROUTES } from "./routes";
import { type Check, following, scenario } from "./scenario";
import { servers } from "./servers";

expect(Object.keys(networkInterfaces())).toEqual(["lo"]);
const [root = "", ...named] = process.argv.slice(2);
const running = await servers(root);
console.log(`${MODEL} (Q8_0) in ${PROJECT}, on llama.cpp b${VERSIONS.llama}, Ollama ${VERSIONS.ollama} and LiteLLM ${VERSIONS.litellm}.
The model is too small to choose a tool. A recording proxy has the server's grammar force each call and its arguments,
and keep each text to one sentence. It writes no reply. This checks the protocol, and says nothing of the model's skill.\n`);

/** Returns whether every check passed. */
async function tryRoute(name: string): Promise<boolean> {
  const began = performance.now();
  let last = began;
  let passed = true;
  function print(ok: boolean, what: string, since: number): void {
    last = performance.now();
    const seconds = ((last - since) / 1000).toFixed(1).padStart(6);
    console.log(`${ok ? "ok  " : "FAIL"} ${name.padEnd(9)} ${seconds} s  ${what}`);
  }
  function fail(what: string, error: unknown): void {
    passed = false;
    print(false, `${what}\n${messageOf(error).trim().slice(0, 2000).replace(/^/gm, "       ")}`, last);
  }
  const check: Check = async (what, body) => {
    try {
      const detail = await body();
      print(true, detail ? `${what}: ${detail}` : what, last);
    } catch (error) {
      fail(what, error);
    }
  };

  const folder = join(root, name);
  mkdirSync(folder);
  try {
    const route = await ROUTES[name](running, following);
    print(true, "the servers are up", last);
    await scenario(route, folder, check).finally(() => {
      writeFileSync(join(folder, "requests.json"), JSON.stringify({ sent: route.sent, served: route.served }, null, 2));
      return route.stop();
    });
  } catch (error) {
    fail("the task did not get to its end", error);
  }
  print(passed, "in all\n", began);
  return passed;
}

const failed: string[] = [];
for (const name of new Set(named.length > 0 ? named : Object.keys(ROUTES)))
  if (!(await tryRoute(name))) failed.push(name);
console.log(failed.length > 0 ? `Failed: ${failed.join(", ")}` : "Every check passed.");
process.exit(failed.length > 0 ? 1 : 0);
