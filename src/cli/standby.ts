import { Refusal } from "../../sync/refusal";
import { connect } from "../client/connect";
import type { Boundary } from "../task/boundary";
import { shortId } from "../task/commands";
import { LEASE_MS } from "../task/lease";
import { oneLine, plain } from "../task/plain";
import { FOLLOWING_WORDING } from "../task/wording/following";
import { requireConsent } from "./keypress";
import { type Output, print, report, table } from "./print";

interface StandbyOptions extends Output {
  clear?: boolean;
  auto?: boolean;
  yes?: boolean;
  allow?: Boundary[];
  include?: string[];
}

const priceOf = (standby: string): string =>
  [
    `When this computer sleeps, its running tasks go on at ${standby}. If it dies or drops off the network, they do within 30 s.`,
    `The price: when this computer is cut off from ${standby} for ${LEASE_MS / 1000} s, it ends their running commands and waits,`,
    `because ${standby} may be running them. To go on here anyway: baton takeover TASK`,
  ].join("\n");

export async function standby(device: string | undefined, options: StandbyOptions): Promise<void> {
  const { auto, allow, include } = options;
  if (!device && (auto !== undefined || allow || include))
    throw new Refusal("Name the device that this is for: baton standby DEVICE", "usage");
  if (device && options.clear) throw new Refusal("Name a device or give --clear, not both.", "usage");
  if (device && auto) {
    (options.json ? console.error : print)(plain(priceOf(device)));
    await requireConsent("Turn this on?", options.yes);
  }
  const status = await (await connect()).call("standby", {
    device: options.clear ? null : device,
    auto,
    allow,
    include,
  });
  report(options, status, () => {
    if (!status.standby) return "This device has no standby. Choose one with: baton standby DEVICE";
    const rows = status.copies.map(({ task, goal, current, follows, trouble, refusal }) => [
      shortId(task),
      oneLine(goal, 40),
      current ? "current" : `behind${trouble ? `: ${trouble}` : ""}`,
      follows ? "follows" : refusal ? `does not follow: ${refusal}` : "",
    ]);
    const away = status.reachable ? "" : " It is out of reach, and catches up when it is back.";
    const lines = [
      `${status.standby} keeps a copy of the files of this device's tasks.${away}`,
      status.auto
        ? "They go on there when this computer sleeps or is lost."
        : "They do not go on there by themselves, unless you add --auto",
      status.sleepObstacle &&
        `This computer will not announce a sleep, so they then move within 30 s and not at once. ${status.sleepObstacle}`,
      status.allow && `A task that goes on there is granted: ${status.allow.join(", ")}`,
      status.auto &&
        !status.allow?.some((boundary) => boundary.startsWith("network")) &&
        "It asks you there before it installs packages, unless you also give --allow network:REGISTRY",
      status.include && `It also gets these ignored or secret files: ${status.include.join(", ")}`,
      device && (status.allow || status.include) && "To take any of that back, start again with: baton standby --clear",
      table(rows),
      ...status.copies.map(
        ({ task, enclosing }) => enclosing && `${shortId(task)}: ${FOLLOWING_WORDING.en.withoutGit(enclosing)}`,
      ),
    ];
    return plain(lines.filter(Boolean).join("\n"));
  });
}
