/**
 * `bun run real [ROUTE...]` takes a task through real model servers, on every route if none is named. It downloads
 * first, and then runs with no network but loopback. A failed run leaves its logs and requests in a folder that it names.
 */
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../sync/refusal";
import { install } from "./install";
import { ROUTES } from "./routes";

const named = process.argv.slice(2);
try {
  const unknown = named.find((name) => !Object.hasOwn(ROUTES, name));
  if (unknown) throw new Error(`There is no route "${unknown}". Choose from: ${Object.keys(ROUTES).join(", ")}`);
  await install();
} catch (error) {
  console.error(messageOf(error));
  process.exit(2);
}

const root = realpathSync(mkdtempSync(join(tmpdir(), "baton-real-")));
// The PID namespace ends every server and daemon with the run, however that ends. The shell stays, as its init.
const user = process.getuid?.() === 0 ? [] : ["--map-root-user"];
const isolate = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child", ...user];
const job = [process.execPath, join(import.meta.dir, "isolated.ts"), root, ...named];
const { PATH, HOME, XDG_CACHE_HOME } = process.env;
const child = Bun.spawn([...isolate, "sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh", ...job], {
  env: { PATH: `${PATH}:/usr/sbin`, HOME, XDG_CACHE_HOME },
  stdio: ["ignore", "inherit", "inherit"],
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill("SIGKILL"));
const code = await child.exited;
rmSync(join(root, "ollama-models"), { recursive: true, force: true });
if (code === 0) rmSync(root, { recursive: true });
else console.log(`The servers' logs, the requests and the devices' homes are in ${root}`);
process.exit(code);
