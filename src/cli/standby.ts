import { Refusal } from "../../sync/refusal";
import { connect } from "../client/connect";
import type { Boundary } from "../task/boundary";
import { shortId } from "../task/commands";
import { oneLine, plain } from "../task/plain";
import { type Output, report, table } from "./print";

interface StandbyOptions extends Output {
  clear?: boolean;
  allow?: Boundary[];
}

export async function standby(device: string | undefined, options: StandbyOptions): Promise<void> {
  const { allow } = options;
  if (!device && allow) throw new Refusal("Name the device that this is for: baton standby DEVICE", "usage");
  if (device && options.clear) throw new Refusal("Name a device or give --clear, not both.", "usage");
  const status = await (await connect()).call("standby", { device: options.clear ? null : device, allow });
  report(options, status, () => {
    if (!status.standby) return "This device has no standby. Choose one with: baton standby DEVICE";
    const rows = status.copies.map(({ task, goal, current, trouble }) => [
      shortId(task),
      oneLine(goal, 40),
      current ? "current" : `behind${trouble ? `: ${trouble}` : ""}`,
    ]);
    const away = status.reachable ? "" : " It is out of reach, and catches up when it is back.";
    const lines = [
      `${status.standby} keeps a copy of the files of this device's tasks.${away}`,
      status.allow && `A task that goes on there is granted: ${status.allow.join(", ")}`,
      table(rows),
    ];
    return plain(lines.filter(Boolean).join("\n"));
  });
}
