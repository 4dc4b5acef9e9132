import { roleIn } from "./host/os/helper-process";

const words = process.argv.slice(2);
const role = roleIn(words);
if (role) await role();
// A command is waiting for this daemon, which has no use for the parser's time or memory.
else if (words.join(" ") === "daemon --background") await (await import("./cli/daemon")).backgroundDaemon();
else {
  const { greet } = words.length === 0 ? await import("../tui/greeting") : {};
  const greeting = await greet?.();
  const { runProgram } = await import("./cli/program");
  await runProgram(async (start) => (await import("../tui/open")).openTui(start, greeting));
}
