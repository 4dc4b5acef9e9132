import { messageOf } from "../../sync/refusal";
import { connect, variables } from "../client/connect";
import type { Returned } from "../client/connection";
import { homeOf } from "../host/home/home";
import { checkServers } from "../host/mcp/check";
import { plain } from "../task/plain";
import { type Output, paint, report, table } from "./print";

const COLOURS = { ok: "green", off: "dim", fix: "red" } as const;

async function findings(): Promise<Returned<"doctor">> {
  try {
    const connection = await connect();
    const { pid, device } = await connection.call("hello", {});
    return [
      { name: "daemon", status: "ok", detail: `process ${pid}, device ${device}, home ${homeOf(process.env).root}` },
      ...(await connection.call("doctor", { variables: variables(), folder: process.cwd() })),
    ];
  } catch (error) {
    return [{ name: "daemon", status: "fix", detail: messageOf(error) }];
  }
}

/** A broken config is already among the findings. */
async function mcpFindings(): Promise<Returned<"doctor">> {
  const servers = await Promise.try(() => checkServers(process.env, process.cwd())).catch(() => []);
  return servers.map(({ name, ok, fault, tools }) => ({
    name: plain(`mcp:${name}`),
    status: ok ? "ok" : "fix",
    detail: fault ?? `answers, with ${tools.length} tools`,
  }));
}

export async function doctor(options: Output): Promise<void> {
  const checks = (await Promise.all([findings(), mcpFindings()]))
    .flat()
    .map((check) => ({ ...check, ok: check.status !== "fix" }));
  report(options, checks, () =>
    table(checks.map(({ name, status, detail }) => [paint(COLOURS[status], status), name, plain(detail)])),
  );
  if (!checks.every(({ ok }) => ok)) process.exitCode = 1;
}
