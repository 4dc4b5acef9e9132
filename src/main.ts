/** The binary's entry point: a helper process, the background daemon, or else the command line and terminal UI. */
import type { Helper } from "./host/os/helper-process";

const HELPERS: Record<`--as-${Helper}`, () => Promise<unknown>> = {
  "--as-launcher": async () => (await import("./host/shell/launcher")).runLauncher(),
  "--as-sockets": async () => (await import("./host/sandbox/linux/namespace-sockets")).serveSockets(),
  "--as-job": async () => (await import("./host/windows/job")).serveJob(),
  "--as-matcher": async () => (await import("./host/tools/regex-process")).serveMatches(),
  "--as-converter": async () => (await import("./host/documents/convert")).serveConversion(),
  "--as-desktop-driver": async () => (await import("./host/desktop/driver-process")).serveDesktop(),
  "--as-power": async () => (await import("./host/os/power/iokit")).servePower(),
};

// With no HOME and no passwd entry, the first module to ask for the home folder would throw as it loads.
if (!process.env.HOME && !(await Promise.try((await import("node:os")).homedir).catch(() => ""))) {
  console.error("baton: this account has no home folder. Set HOME to a folder of yours.");
  process.exit(1);
}

const words = process.argv.slice(2);
const helper = Object.entries(HELPERS).find(([flag]) => flag === words[0])?.[1];
if (helper) await helper();
// A command is waiting for this daemon, which has no use for the parser's time or memory.
else if (words.join(" ") === "daemon --background") await (await import("./cli/daemon")).backgroundDaemon();
else {
  const { showEarlyInput } = words.length === 0 ? await import("../tui/early-input") : {};
  const earlyInput = await showEarlyInput?.();
  const { runProgram } = await import("./cli/program");
  await runProgram(async (start) => (await import("../tui/open")).openTui(start, earlyInput));
}
