import { messageOf } from "../../sync/refusal";
import { homeOf } from "../host/home";
import { checkSandbox } from "../host/sandbox";
import { connect, variables } from "./client";
import { type Output, paint, report, table } from "./print";

interface Check {
  name: string;
  ok: boolean;
  detail: string;
}

async function daemonChecks(): Promise<Check[]> {
  try {
    const connection = await connect();
    const { pid, device } = await connection.call("hello", {});
    const { model, advice } = await connection.call("setup", { variables: variables() });
    return [
      { name: "daemon", ok: true, detail: `process ${pid}, device ${device}, home ${homeOf(process.env).root}` },
      { name: "model", ok: model !== null, detail: model ? `${model} is set up (not called)` : (advice ?? "") },
    ];
  } catch (error) {
    return [{ name: "daemon", ok: false, detail: messageOf(error) }];
  }
}

export async function doctor(options: Output): Promise<void> {
  const sandbox = await checkSandbox();
  const checks = [
    ...(await daemonChecks()),
    { name: "sandbox", ok: sandbox.name !== null, detail: sandbox.name ?? sandbox.advice ?? "" },
  ];
  report(options, checks, () =>
    table(checks.map(({ name, ok, detail }) => [ok ? paint("green", "ok") : paint("red", "fix"), name, detail])),
  );
  if (!checks.every(({ ok }) => ok)) process.exitCode = 1;
}
