import { resolve as absolute } from "node:path";
import { Refusal } from "../../sync/refusal";
import { WORDING } from "../task/wording";
import { connect } from "./client";
import type { Output } from "./print";
import { steer } from "./steer";

export interface HandoffOptions extends Output {
  to?: string;
  dir?: string;
  now?: boolean;
  cancel?: boolean;
  conflicts?: "keep" | "take";
}

export async function handoff(task: string, options: HandoffOptions): Promise<void> {
  const { to, now, conflicts } = options;
  if (!to && !options.cancel) throw new Refusal("Name the device with --to DEVICE.", "usage");
  const connection = await connect();
  if (!to)
    return steer(connection, task, { kind: "stay" }, options, (view) =>
      WORDING[view.language].event.withdraw(view.owner),
    );
  const [key, view] = await Promise.all([connection.call("find", { device: to }), connection.call("show", { task })]);
  if (view.currentStep && !now && !options.json)
    console.error(`${WORDING[view.language].finishingFirst(to)}. To cut it short, add --now.`);
  const dir = options.dir && (options.dir.startsWith("~") ? options.dir : absolute(options.dir));
  await steer(
    connection,
    task,
    { kind: "handoff", to: key, dir, now, conflicts },
    options,
    ({ language, owner, workspace, leftBehind }) => {
      const words = WORDING[language];
      return [
        words.event.claim(owner),
        workspace,
        ...(leftBehind.length > 0 ? [words.leftBehind(leftBehind.join(", "))] : []),
      ].join("\n");
    },
  );
}
