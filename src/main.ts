import { runProgram } from "./cli/program";

await runProgram(async (prompt) => {
  const [{ connect }, { openTui }] = await Promise.all([import("./cli/client"), import("../tui/app")]);
  await openTui(await connect(), { prompt });
});
