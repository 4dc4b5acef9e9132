/**
 * Sleep on macOS. IOKit announces it through a run loop, which would block the daemon, so a helper process runs that.
 * The helper prints a letter for each event, and lets a sleep go ahead once it has read a byte.
 */
import { dlopen, JSCallback } from "bun:ffi";
import { readSync, writeSync } from "node:fs";
import { Refusal } from "../../../../sync/refusal";
import { commandFor } from "../helper-process";
import type { SleepWatch } from "./sleep-watch";

const [READY, SLEEP, WAKE] = ["r", "s", "w"];
/** From IOMessage.h. */
const [CAN_SYSTEM_SLEEP, SYSTEM_WILL_SLEEP, SYSTEM_HAS_POWERED_ON] = [0xe000_0270, 0xe000_0280, 0xe000_0300];
const UTF8 = 0x0800_0100;
const PARENT_CHECK_SECONDS = 5;

/** Returns when `until` aborts. Throws if the helper ends first. */
export async function watchIOKit(watch: SleepWatch): Promise<void> {
  const helper = Bun.spawn(commandFor("power"), {
    cwd: "/",
    env: {},
    stdio: ["pipe", "pipe", "pipe"],
    signal: watch.until,
  });
  for await (const events of helper.stdout.pipeThrough(new TextDecoderStream()))
    for (const event of events) {
      if (event === READY) watch.onReady();
      else if (event === WAKE) watch.afterWake();
      else await watch.beforeSleep().finally(() => helper.stdin.write("\n") && helper.stdin.flush());
    }
  if (!watch.until.aborted)
    throw new Refusal(`IOKit's notifications ended. ${await new Response(helper.stderr).text()}`.trim());
}

/** Core Foundation's references are passed as `u64`, since a tagged pointer does not fit a JavaScript number. */
export function servePower(): void {
  const { symbols: io } = dlopen("/System/Library/Frameworks/IOKit.framework/IOKit", {
    IORegisterForSystemPower: { args: ["ptr", "ptr", "ptr", "ptr"], returns: "u32" },
    IONotificationPortGetRunLoopSource: { args: ["u64"], returns: "u64" },
    IOAllowPowerChange: { args: ["u32", "i64"], returns: "i32" },
  });
  const { symbols: cf } = dlopen("/System/Library/Frameworks/CoreFoundation.framework/CoreFoundation", {
    CFStringCreateWithCString: { args: ["ptr", "ptr", "u32"], returns: "u64" },
    CFRunLoopGetCurrent: { returns: "u64" },
    CFRunLoopAddSource: { args: ["u64", "u64", "u64"] },
    CFRunLoopRunInMode: { args: ["u64", "f64", "bool"], returns: "i32" },
  });
  const onMessage = (_refcon: unknown, _service: number, type: number, id: bigint) => {
    if (type === SYSTEM_HAS_POWERED_ON) writeSync(1, WAKE);
    if (type === SYSTEM_WILL_SLEEP && writeSync(1, SLEEP)) readSync(0, new Uint8Array(1));
    // Left unanswered, either would hold the sleep up for 30 s.
    if (type === CAN_SYSTEM_SLEEP || type === SYSTEM_WILL_SLEEP) io.IOAllowPowerChange(connection, id);
  };
  const callback = new JSCallback(onMessage, { args: ["ptr", "u32", "u32", "i64"] });
  const port = new BigUint64Array(1);
  const connection = io.IORegisterForSystemPower(null, port, callback.ptr, new Uint32Array(1));
  if (!connection) throw new Error("IORegisterForSystemPower failed.");
  const mode = cf.CFStringCreateWithCString(null, Buffer.from("kCFRunLoopDefaultMode\0"), UTF8);
  cf.CFRunLoopAddSource(cf.CFRunLoopGetCurrent(), io.IONotificationPortGetRunLoopSource(port[0] ?? 0n), mode);
  writeSync(1, READY);
  for (const daemon = process.ppid; process.ppid === daemon; ) cf.CFRunLoopRunInMode(mode, PARENT_CHECK_SECONDS, false);
  callback.close();
}
