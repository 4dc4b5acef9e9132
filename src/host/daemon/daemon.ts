/** The daemon: one for each home. It has no orderly shutdown to get wrong: every exit is treated as a crash. */

import * as z from "zod/mini";
import en from "zod/v4/locales/en.js";
import { dial } from "../../../sync/dial";
import { type Platform, systemClock } from "../../../sync/ports";
import { messageOf } from "../../../sync/refusal";
import { Device } from "../../agent/device/device";
import { Executor } from "../../agent/owner/supervisor";
import { hasEnded } from "../../task/state";
import { apiOf } from "../api";
import { receptionOf } from "../api/assistant";
import { serveControl } from "../api/server";
import { Computer } from "../computer/computer";
import { fileBlobs } from "../home/blobs";
import { readConfig } from "../home/config";
import type { Home, Variables } from "../home/home";
import { loadKeys, replaceKeys } from "../home/keys";
import { openStore } from "../home/store";
import type { Net } from "../net";
import { nodeCrypto } from "../os/crypto";
import { keepAwake } from "./awake";
import { copiedAt } from "./clone-check";
import { keepQueues } from "./queues";
import { keepRetention } from "./retention";

const COLLECT_MS = 3000;

/** The collector runs only as memory is asked for, so a daemon with nothing to do would hold unloaded tasks for good. */
function collectWhenIdle({ shelf }: Device): void {
  let timer: Timer | undefined;
  shelf.unloaded.on(() => {
    clearTimeout(timer);
    timer = setTimeout(() => Bun.gc(true), COLLECT_MS);
  });
}

/** Resolves once the control socket answers. The caller has claimed the home. */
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
    dial,
    report,
  };
  const device: Device = await Device.create(platform, keys.identity, computer);
  computer.copiedAt = await copiedAt(home, platform);
  const executor = new Executor(device, computer);
  keepAwake(device, variables);
  const exit = () => process.exit(0);
  const rekey = async () => {
    replaceKeys(home.key, keys);
    exit();
  };
  const reception = receptionOf(device, computer, variables);
  let opening: Promise<Net> | undefined;
  const net = () => {
    opening ??= import("../net").then(async ({ openNet }) => {
      reception.serve((await device.connect()).mesh);
      return openNet({ device, home, rekey });
    });
    return opening;
  };

  const dropFormerWaiters = await keepQueues(device);
  await device.shelf.open();
  dropFormerWaiters();
  await executor.inherit(keys.former);
  collectWhenIdle(device);
  device.shelf.unloaded.on((id) => {
    const summary = device.shelf.summaries.get(id);
    if (summary?.forgotten || (summary?.typed && hasEnded(summary))) computer.launches.delete(id);
  });
  keepRetention(device, () => readConfig(home.config).keep_days);
  if (Object.keys(device.roster.allowed).length > 0 || (await store.get("route")) || (await store.get("notify")))
    await net().catch((error) => report("opening the network", error));
  serveControl(home.socket, apiOf({ build, home, device, computer, executor, reception, net, exit }), report);
}
