/** What `baton doctor` reports. The daemon runs the checks, because it is what runs the tasks. */

import { existsSync } from "node:fs";
import { messageOf } from "../../../sync/refusal";
import type { Device } from "../../agent/device/device";
import { modelAt } from "../../agent/models";
import { VENDORS } from "../../agent/models/vendors";
import type { Masker } from "../../task/policy/secrets";
import { displayOf } from "../desktop/display";
import { drive } from "../desktop/driver-client";
import { readConfig } from "../home/config";
import type { Home } from "../home/home";
import type { Net } from "../net";
import { inhibitSleep } from "../os/sleep-inhibitor";
import type { Variables } from "../os/variables";
import { needAgent } from "../outside-agents/installed";
import { connect, endpointIn, type Sources } from "./choose";

const ROUTE_MS = 5000;

/** `off`: something optional that is not set up. */
type Finding = [status: "ok" | "off" | "fix", detail: string];
interface Caller {
  variables: Variables;
  folder: string;
}
/** The parts of the daemon that the checks look at. */
interface Daemon {
  home: Home;
  device: Pick<Device, "platform" | "roster" | "presence">;
  computer: {
    masker: Masker;
    usualAgent(variables: Variables, workspace: string): Promise<string | undefined>;
    sources(variables: Variables): Sources;
  };
  net(): Promise<Net>;
}
type Check = (daemon: Daemon, caller: Caller) => Promise<Finding>;

const config: Check = async ({ home }) => {
  readConfig(home.config);
  return existsSync(home.config) ? ["ok", home.config] : ["ok", `${home.config} does not exist, so the defaults hold`];
};

/** With no name, the model of a new task. It also says if a task without this shell's variables would fare differently. */
const modelCheck =
  (wanted?: string): Check =>
  async ({ computer }, { variables }) => {
    const connection = await connect(wanted, computer.sources(variables));
    await modelAt(connection).check?.();
    const { name, provider, url, settings, key } = connection.endpoint;
    const kept = await Promise.try(endpointIn, name, computer.sources({})).catch(() => undefined);
    const isElsewhere = kept?.url !== url || !Bun.deepEquals(kept.settings, settings);
    const lacking = !kept || (key && !kept.key) ? "key is" : isElsewhere && "address or settings are";
    const warning = `\nIts ${lacking} only in this shell. For tasks that come from other devices, run: baton setup ${provider}`;
    const untried = !key && VENDORS.get(provider)?.isKeyOptional ? ". The cloud's credentials were not tried" : "";
    return ["ok", `${name}: its server answers${untried}${lacking ? warning : ""}`];
  };

/** A broken config is another check's finding. */
async function otherModels({ home }: Daemon): Promise<[string, Check][]> {
  const { fallback = [], summary_model } = (await Promise.try(readConfig, home.config).catch(() => undefined)) ?? {};
  const checks = fallback.map((name): [string, Check] => ["fallback", modelCheck(name)]);
  return summary_model ? [...checks, ["summary", modelCheck(summary_model)]] : checks;
}

const model: Check = async (daemon, caller) => {
  const [{ computer, home }, { variables, folder }] = [daemon, caller];
  const agent = await computer.usualAgent(variables, folder);
  if (agent) {
    const { title, program } = needAgent(agent, readConfig(home.config), { variables, workspace: folder });
    return ["ok", `${title} does the tasks: ${program} (not started)`];
  }
  return modelCheck()(daemon, caller);
};

const sandbox: Check = async (_, { variables, folder }) => {
  const { name, advice = "" } = await (await import("../sandbox")).proveSandbox({
    variables,
    workspace: folder === "/" ? undefined : folder,
  });
  return name ? ["ok", name] : ["fix", advice];
};

const desktop: Check = async (_, { variables }) => {
  const display = displayOf(variables);
  if (!display) return ["off", "This shell has no display, so its tasks cannot use one."];
  await drive(variables, "check", null);
  return ["ok", `display ${display} can be used`];
};

const routes: Check = async ({ device, net }) => {
  const { devices, self } = device.presence();
  const peers = devices.filter(({ key, kind }) => key !== self && kind !== "chat" && key in device.roster.allowed);
  const reach = peers.map(({ name, online, trouble }) => `${name}: ${online ? "online" : (trouble ?? "offline")}`);
  const { route, troubles } = (await device.platform.store.get("route")) ? (await net()).routes : {};
  const site = (await device.platform.store.get("https")) ? (await net()).site : undefined;
  if (site?.trouble) return ["fix", [site.trouble, ...reach].join("\n")];
  if (site?.url) reach.unshift(`${site.url} is served from here`);
  if (!route)
    return reach.length > 0 ? ["ok", reach.join("\n")] : ["off", "No port is open. Add a device with: baton pair"];
  if (troubles?.size) return ["fix", [...troubles.values(), ...reach].join("\n")];
  const failure = await fetch(route.url, { signal: AbortSignal.timeout(ROUTE_MS), redirect: "manual" }).then(
    ({ ok, status }) => (ok ? undefined : `status ${status}`),
    messageOf,
  );
  const fix = `It should lead to ${route.host}:${route.port}. Mend that, or choose another with: baton pair`;
  if (failure) return ["fix", [`${route.url} does not answer from here (${failure}). ${fix}`, ...reach].join("\n")];
  const scope = route.kind === "loopback" ? ", but only on this computer. See: baton pair --help" : "";
  return ["ok", [`${route.url} answers${scope}`, ...reach].join("\n")];
};

const push: Check = async ({ device, net }) => {
  const outlets = (await device.platform.store.get("notify")) ? (await net()).notifier.status() : [];
  if (outlets.length === 0) return ["off", "Turn notifications on in the phone's settings, or run: baton notify ntfy"];
  const lines = outlets.map(({ by, to, last }) => {
    const outcome = last?.error ? `the last one failed: ${last.error}` : "the service took the last one";
    return `${by} to ${to}: ${last ? outcome : "nothing sent yet"}`;
  });
  return [outlets.some(({ last }) => last?.error) ? "fix" : "ok", [...lines, "Try it: baton notify test"].join("\n")];
};

const awake: Check = (_, { variables, folder }) =>
  inhibitSleep(variables, [folder], AbortSignal.abort()).then(
    (): Finding => ["ok", "A running task keeps this computer awake."],
    (error): Finding => ["off", `This computer may go to sleep under a running task. ${messageOf(error)}`],
  );

const history: Check = async ({ home }) => {
  const [{ historyOf }, { MAX_STORE_BYTES }] = await Promise.all([
    import("../history/history"),
    import("../history/store/space"),
  ]);
  const [stored, room] = existsSync(home.snapshots)
    ? [historyOf(home).store.size, historyOf(home).room(false)]
    : [0, 1];
  const used = `Copies for undo and standby take ${Math.ceil(stored / 2 ** 20)} MB of at most ${MAX_STORE_BYTES / 2 ** 30} GB.`;
  return room > 0
    ? ["ok", used]
    : ["fix", `${used} There is no room for more. Free some space, or run: baton forget TASK --history`];
};

export async function checkAll(daemon: Daemon, caller: Caller) {
  const checks = [
    ...Object.entries({ config, model }),
    ...(await otherModels(daemon)),
    ...Object.entries({ sandbox, history, desktop, awake, routes, push }),
  ];
  return Promise.all(
    checks.map(async ([name, check]) => {
      const [status, detail] = await check(daemon, caller).catch((error): Finding => ["fix", messageOf(error)]);
      return { name, status, detail: daemon.computer.masker.text(detail) };
    }),
  );
}
