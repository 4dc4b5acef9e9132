/** `bun run bench [MEASURE...] [--rounds N] [--peers a,b]`. docs/speed.md gives the method. */
import { cpus, loadavg, networkInterfaces } from "node:os";
import { parseArgs } from "node:util";
import { type Agent, baton, codex, installPeers, opencode, pi, VERSIONS } from "./agents";
import { audit } from "./audit";
import { chat } from "./chat";
import { commands } from "./commands";
import { context } from "./context";
import { download } from "./download";
import { type Figures, Results } from "./figures";
import { repository, standby } from "./file-history";
import { farClone, farTree, gigabyte, tree } from "./handoff";
import { prompt, promptMemory, steps, stepsMemory } from "./headless";
import { finding, job } from "./job";
import { mcp } from "./mcp";
import { type InstantModel, instantModel } from "./model";
import { decision, flood, page, token } from "./paired";
import { phoneChanges, phoneFirstNeed } from "./phone-review";
import { phoneScreens } from "./phone-screens";
import { add, forwarded, relink } from "./reach";
import { edits, history, output, phoneTasks, tasks } from "./scale";
import { schedules } from "./schedules";
import { crowd, delegation, handover, outsider, stop } from "./scheduling";
import { screens } from "./screens";
import { sleep } from "./sleep";
import { soak } from "./soak";
import { idle, keys, typing } from "./terminal";
import { toPhone } from "./to-phone";
import { firstCommand, largeFiles, largeTree, smallTools } from "./tools";
import { userSetup } from "./user-setup";

const ALL = [baton, codex, pi, opencode];

const MEASURES: Record<string, [agents: Agent[], take: (agent: Agent, model: InstantModel) => Promise<Figures>]> = {
  job: [[baton, codex, pi], job],
  finding: [[baton], finding],
  prompt: [ALL, prompt],
  echo50: [ALL, (agent, model) => steps(agent, model, 50, false)],
  write50: [ALL, (agent, model) => steps(agent, model, 50, true)],
  echo500: [ALL, (agent, model) => steps(agent, model, 500, false)],
  write500: [ALL, (agent, model) => steps(agent, model, 500, true)],
  context: [[baton], context],
  memory: [ALL, promptMemory],
  memory500: [ALL, stepsMemory],
  commands: [[baton], commands],
  typing: [ALL, typing],
  idle: [ALL, idle],
  keys: [[baton], keys],
  screens: [[baton], screens],
  token: [[baton, opencode], token],
  decision: [[baton, opencode], decision],
  flood: [[baton], flood],
  chat: [[baton], chat],
  page: [[baton], page],
  add: [[baton], add],
  relink: [[baton], relink],
  forwarded: [[baton], forwarded],
  handover: [[baton], handover],
  stop: [[baton], stop],
  delegation: [[baton], delegation],
  outsider: [[baton], outsider],
  crowd: [[baton], crowd],
  first: [[baton], firstCommand],
  download: [[baton], download],
  tools: [[baton], smallTools],
  files: [[baton], largeFiles],
  tree: [[baton], largeTree],
  repository: [[baton], repository],
  standby: [[baton], standby],
  sleep: [[baton], sleep],
  handoff: [[baton], tree],
  farClone: [[baton], farClone],
  farTree: [[baton], farTree],
  phone: [[baton], toPhone],
  gigabyte: [[baton], gigabyte],
  audit: [[baton], audit],
  schedules: [[baton], schedules],
  mcp: [[baton], mcp],
  setup: [[baton], userSetup],
  tasks: [[baton], tasks],
  phoneTasks: [[baton], phoneTasks],
  phoneFirstNeed: [[baton], phoneFirstNeed],
  phoneChanges: [[baton], phoneChanges],
  phoneScreens: [[baton], phoneScreens],
  history: [[baton], history],
  output: [[baton], output],
  edits: [[baton], edits],
  soak: [[baton], soak],
};

const USAGE = `Usage: bun run bench [${Object.keys(MEASURES).join("|")}]... [--rounds N] [--peers codex,pi,opencode|none]`;

function usage(): never {
  console.error(USAGE);
  process.exit(2);
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: "string", default: "5" },
    peers: { type: "string", default: "codex,pi,opencode" },
    isolated: { type: "boolean" },
    help: { type: "boolean" },
  },
});
const rounds = Number(values.rounds);
const usual = Object.keys(MEASURES).filter((name) => name !== "soak");
const measures = (positionals.length ? positionals : usual).map((name) => {
  return [name, ...(MEASURES[name] ?? usage())] as const;
});
const named = (wanted: string) => ALL.find(({ name }) => name.toLowerCase() === wanted) ?? usage();
const peers = values.peers === "none" ? [] : values.peers.split(",").map(named);
if (values.help || !Number.isInteger(rounds) || rounds < 1) usage();

/** Runs this script again with only loopback to reach, in a process namespace that ends all it started. */
function isolate(): number {
  const user = process.getuid?.() === 0 ? [] : ["--map-root-user"];
  const unshare = ["unshare", ...user, "--net", "--pid", "--mount-proc", "--kill-child"];
  // The shell stays as process 1, to reap the daemons that their starters leave behind.
  const script = ["sh", "-c", 'ip link set lo up && "$@"; exit', "sh", ...process.argv, "--isolated"];
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => /^(PATH|HOME|(BENCH|SOAK)_\w+)$/.test(name)),
  );
  return Bun.spawnSync([...unshare, ...script], { env, stdout: 1, stderr: 2 }).exitCode;
}

async function measure(): Promise<number> {
  if (Object.keys(networkInterfaces()).some((name) => name !== "lo")) throw new Error("The network is not isolated.");
  const load = loadavg()[0]?.toFixed(1);
  const model = instantModel();
  const results = new Results();
  let failures = 0;
  for (const [name, agents, take] of measures) {
    const order = agents.filter((agent) => agent === baton || peers.includes(agent));
    for (let round = 1; round <= rounds; round++) {
      for (const agent of order) {
        console.error(`${name}, round ${round} of ${rounds}: ${agent.name}`);
        try {
          results.add(agent, await take(agent, model));
        } catch (error) {
          failures++;
          console.error(error);
        }
      }
      order.push(...order.splice(0, 1));
    }
  }
  await model.stop();
  console.log(`\n${cpus().length} × ${cpus()[0]?.model}, load ${load} at the start. ${VERSIONS.join(", ")}.`);
  console.log(`Median (least–most) of ${rounds} rounds.\n\n${results.table(peers)}`);
  if (failures) console.log(`\n${failures} runs failed, and are not in the table. Their errors are above.`);
  return failures ? 1 : 0;
}

if (process.platform !== "linux") throw new Error("The benchmark needs Linux, for its network namespace.");
if (!values.isolated && peers.length) installPeers();
process.exit(values.isolated ? await measure() : isolate());
