import { Refusal } from "../../sync/refusal";
import type { Boundary } from "../task/boundary";
import { limitOn } from "../task/policy";
import type { Limit } from "../task/records";
import { connect, variables } from "./client";
import { type Output, report } from "./print";

export interface RunOptions extends Output {
  detach?: boolean;
  model?: string;
  expect?: string;
  readOnly?: boolean;
  forbid?: Limit[];
  allow?: Boundary[];
  safe?: boolean;
  auto?: boolean;
  private?: boolean;
}

export async function run(words: string[], options: RunOptions): Promise<void> {
  const { model, expect, safe, readOnly = false, forbid = [] } = options;
  const allow: Boundary[] = [...(options.allow ?? []), ...(options.auto ? ["run" as const] : [])];
  const clash = allow.find((boundary) => safe || limitOn({ readOnly, forbid }, boundary));
  if (clash) throw new Refusal(`"${clash}" cannot be both allowed and ruled out. Drop one of the options.`, "usage");
  // The daemon starts in another process, so the code that follows the task loads meanwhile.
  const connecting = connect();
  const [connection, { follow, stopOnInterrupt }] = await Promise.all([connecting, import("./follow")]);
  const spec = {
    goal: words.join(" "),
    folder: process.cwd(),
    model,
    expect,
    safe,
    readOnly,
    forbid,
    allow,
    private: options.private,
  };
  const { id } = await connection.call("start", { spec, variables: variables() });
  if (options.detach) return report(options, { id }, () => id);
  stopOnInterrupt(connection, id);
  await follow(connection, id, options);
}
