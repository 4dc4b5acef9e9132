import { Refusal } from "../../sync/refusal";
import { connect } from "../client/connect";
import { shortId } from "../task/commands";
import { oneLine, plain } from "../task/plain";
import { type Output, report, table } from "./print";

export async function standby(device: string | undefined, options: Output & { clear?: boolean }): Promise<void> {
  if (device && options.clear) throw new Refusal("Name a device or give --clear, not both.", "usage");
  const status = await (await connect()).call("standby", { device: options.clear ? null : device });
  report(options, status, () => {
    if (!status.standby) return "This device has no standby. Choose one with: baton standby DEVICE";
    const rows = status.copies.map(({ task, goal, current, trouble }) => [
      shortId(task),
      oneLine(goal, 40),
      current ? "current" : `behind${trouble ? `: ${trouble}` : ""}`,
    ]);
    const away = status.reachable ? "" : " It is out of reach, and catches up when it is back.";
    return plain(`${status.standby} keeps a copy of the files of this device's tasks.${away}\n${table(rows)}`.trim());
  });
}
