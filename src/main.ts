import { runProgram } from "./cli/program";

await runProgram(async (start) => {
  const [{ connect }, { openTui }] = await Promise.all([import("./cli/client"), import("../tui/app")]);
  await openTui(await connect(), start);
});
