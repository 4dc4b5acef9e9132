/** The daemon: one for each home. It has no orderly shutdown to get wrong: every exit is treated as a crash. */

import { existsSync } from "node:fs";
import * as z from "zod/mini";
import en from "zod/v4/locales/en.js";
import { dial } from "../../../sync/dial";
import { memoize } from "../../../sync/memoize";
import { type Platform, systemClock } from "../../../sync/ports";
import { messageOf } from "../../../sync/refusal";
import { Device } from "../../agent/device/device";
import { Supervisor } from "../../agent/owner/supervisor";
import { hasEnded } from "../../task/state";
import { apiOf } from "../api";
import { assistantApiOf } from "../api/assistant";
import { chatApiOf } from "../api/chat";
import { schedulesApiOf } from "../api/schedules";
import { serveControl } from "../api/server";
import { Computer } from "../computer/computer";
import { fileBlobs } from "../home/blobs";
import { readConfig } from "../home/config";
import type { Home } from "../home/home";
import { loadKeys, replaceKeys } from "../home/keys";
import { openStore } from "../home/store";
import { nodeCrypto } from "../os/crypto";
import type { Variables } from "../os/variables";
import { expireStorage } from "../sandbox/storage";
import { BeforeSleep } from "./before-sleep";
import { copiedAt } from "./clone-check";
import { keepAwake } from "./keep-awake";
import { keepQueues } from "./queues";
import { keepRetention } from "./retention";
import { keepListening } from "./single-instance";

const COLLECT_MS = 3000;
const EXPIRY_MS = 3_600_000;
const NETWORK_RETRY_MS = 5000;
const CHAT_RETRY_MS = 60_000;

/** The garbage collector runs only on allocation, so an idle daemon would hold unloaded tasks for good. */
function collectWhenIdle({ taskCache }: Device): void {
  let timer: Timer | undefined;
  taskCache.unloaded.on(() => {
    clearTimeout(timer);
    timer = setTimeout(() => Bun.gc(true), COLLECT_MS);
  });
}

/** The history is loaded only if there is one, and not before the first hour is over. */
function expireCopies(home: Home, report: Platform["report"]): void {
  const expire = async () =>
    existsSync(home.snapshots) && (await import("../history/history")).historyOf(home).expire(Date.now());
  setInterval(() => expire().catch((error) => report("deleting unused copies", error)), EXPIRY_MS).unref();
}

/** Resolves once the control socket answers. The caller holds the home's lock. */
export async function startDaemon(home: Home, variables: Variables, build: number): Promise<void> {
  z.config(en());
  const store = await openStore(home.database);
  const keys = loadKeys(home.key, variables);
  const computer: Computer = new Computer(home, variables, store, () => device);
  computer.masker.learn([keys.secret]);
  const report = (context: string, error: unknown) =>
    console.error(`${new Date().toISOString()} ${context}: ${computer.masker.text(messageOf(error))}`);
  process.on("unhandledRejection", (error) => report("unhandled", error instanceof Error ? error.stack : error));

  const platform: Platform = {
    crypto: nodeCrypto,
    clock: systemClock,
    store,
    blobs: fileBlobs(home.blobs),
    dial: async (url, timeoutMs, ticket) =>
      url.startsWith("ssh:")
        ? (await import("../net/ssh/dial")).dialSsh(platform, url.slice("ssh:".length), timeoutMs)
        : dial(url, timeoutMs, ticket),
    locate: async (url, dh) => (await import("../net/lan")).locate(url, dh),
    report,
  };
  const device: Device = await Device.create(platform, keys.identity, computer);
  computer.copiedAt = await copiedAt(home, platform);
  const supervisor = new Supervisor(device, computer);
  keepAwake(device, variables);
  const beforeSleep = new BeforeSleep(device, supervisor, variables);
  const exit = () => process.exit(0);
  const rekey = async () => {
    replaceKeys(home.key, keys);
    exit();
  };
  const schedulesApi = schedulesApiOf({
    device,
    computer,
    variables,
    hasService: async () => (await import("./service")).hasService(home, variables),
    hasOutlets: async (): Promise<boolean> => !!device.network && (await net()).notifier.hasOutlets(),
  });
  const assistantApi = assistantApiOf(device, computer, variables, schedulesApi);
  const previews = memoize(async () => {
    const { HandoffPreviews } = await import("../computer/handoff-preview");
    return new HandoffPreviews(device, computer, home, variables);
  });
  const net = memoize(async () => {
    const [{ openNet }, handoffPreviews] = await Promise.all([import("../net"), previews()]);
    const { mesh } = await device.connect();
    assistantApi.serve(mesh);
    schedulesApi.serve(mesh);
    handoffPreviews.serve(mesh);
    return openNet({ device, home, servers: computer.servers, rekey });
  });
  /** Peers cannot reach a daemon whose port is not open, and so cannot prompt another try. */
  const openNetwork = (isRetry = false): Promise<unknown> =>
    net().catch((error) => {
      if (!isRetry) report("opening the network", error);
      systemClock.after(NETWORK_RETRY_MS, () => void openNetwork(true));
    });

  const dropFormerWaiters = await keepQueues(device);
  await device.taskCache.open();
  dropFormerWaiters();
  await supervisor.inherit(keys.former);
  collectWhenIdle(device);
  device.taskCache.unloaded.on((id) => {
    const summary = device.taskCache.summaries.get(id);
    if (summary?.forgotten || (summary?.typed && hasEnded(summary))) computer.launches.delete(id);
  });
  expireCopies(home, report);
  const isAtWork = (task: string) => !!device.taskCache.summaries.get(task)?.busy || task in computer.servers.ports();
  keepRetention(
    device,
    () => readConfig(home.config).keep_days,
    () => expireStorage(home, readConfig(home.config).temp_days, isAtWork).then(() => computer.worktrees.expire()),
  );
  if (
    Object.keys(device.roster.allowed).length > 0 ||
    (await store.get("route")) ||
    (await store.get("notify")) ||
    (await store.get("https"))
  )
    await openNetwork();
  // After the notifier, which has to hear of what is due now.
  schedulesApi.resume().catch((error) => report("reading the schedules", error));
  const chatApi = chatApiOf({ device, home, computer, net }, assistantApi, variables);
  const openChats = (): Promise<unknown> =>
    chatApi.open().catch((error) => {
      report("opening the chats", error);
      systemClock.after(CHAT_RETRY_MS, () => void openChats());
    });
  if (await store.get("chat")) void openChats();
  const api = apiOf(
    { build, home, device, computer, supervisor, sleepObstacle: () => beforeSleep.obstacle(), net, previews, exit },
    assistantApi,
    chatApi,
    schedulesApi,
  );
  keepListening(home, () => serveControl(home.socket, api, report), exit);
}
