/** Answers the peer calls of src/task/messages/peer-calls.ts, each for the roles that may make it. */
import type { Mesh } from "../../../sync/mesh";
import { Refusal } from "../../../sync/refusal";
import type { Device } from "../../agent/device/device";
import { PEER_CALLS as CALLS } from "../../task/messages/peer-calls";
import { currentScreen } from "../desktop/attach-screenshot";
import { offeredFolders } from "./folders";
import type { Notifier } from "./notifier";
import type { Passes } from "./passes";

export function serveCalls(
  mesh: Mesh,
  { roster, platform }: Pick<Device, "roster" | "platform">,
  passes: Passes,
  notifier: Notifier,
): void {
  const answer = async (value: unknown) => ({ value: await value });

  mesh.handle("folders", CALLS.folders.params, ({ peer }) =>
    answer(roster.may(peer.key, "steer") ? offeredFolders(platform.store) : []),
  );
  mesh.handle("screen", CALLS.screen.params, ({ peer }) => {
    if (roster.may(peer.key, "steer")) return answer(currentScreen(process.env));
    throw new Refusal(
      `This device may only view tasks, not the screen of ${roster.self.name}. Pair it again to steer.`,
    );
  });
  mesh.handle("page", CALLS.page.params, async ({ peer }, page) => {
    if (peer.kind === "phone") await roster.amend(peer.key, { page });
    return undefined;
  });
  mesh.handle("push-subscribe", CALLS["push-subscribe"].params, ({ peer }, to) =>
    answer(notifier.subscribe(peer.key, to)),
  );
  mesh.handle("push-status", CALLS["push-status"].params, ({ peer }) => answer(notifier.pushStatus(peer.key)));
  mesh.handle("push-test", CALLS["push-test"].params, async ({ peer }) => {
    await notifier.test(peer.key);
    return answer(notifier.pushStatus(peer.key));
  });
  mesh.handle("passes", CALLS.passes.params, () => answer(passes.here()), "manage");
  mesh.handle(
    "confirm",
    CALLS.confirm.params,
    ({ peer }, { key, passMs }) => {
      if (key === peer.key) throw new Refusal("A device cannot renew its own pass. Confirm it on another device.");
      if (roster.allowed[key]?.member && !roster.allowed[peer.key]?.member)
        throw new Refusal("Only an admin of the group can renew a member's pass.");
      return answer(passes.renewHere(key, passMs));
    },
    "manage",
  );
}
