/** Answers the peer calls of src/task/messages/peer-calls.ts, after checking that the caller's role allows each. */
import type { Link } from "../../../sync/link";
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
  const asAdmin = ({ peer }: Link): Passes => {
    if (roster.standing(peer.key) === "admin") return passes;
    throw new Refusal(`Only an admin device may do that on ${roster.self.name}. Pair again with --role admin.`);
  };

  mesh.handle("folders", CALLS.folders.params, ({ peer }) =>
    answer(roster.standing(peer.key) === "view" ? [] : offeredFolders(platform.store)),
  );
  mesh.handle("screen", CALLS.screen.params, ({ peer }) => {
    const standing = roster.standing(peer.key);
    if (standing === "steer" || standing === "admin") return answer(currentScreen(process.env));
    throw new Refusal(
      `This device may only view tasks, not the screen of ${roster.self.name}. Pair it again to steer.`,
    );
  });
  mesh.handle("push-key", CALLS["push-key"].params, () => answer(notifier.pushKey()));
  mesh.handle("push-subscribe", CALLS["push-subscribe"].params, ({ peer }, to) =>
    answer(notifier.subscribe(peer.key, to)),
  );
  mesh.handle("push-status", CALLS["push-status"].params, ({ peer }) => answer(notifier.pushStatus(peer.key)));
  mesh.handle("push-test", CALLS["push-test"].params, async ({ peer }) => {
    await notifier.test(peer.key);
    return answer(notifier.pushStatus(peer.key));
  });
  mesh.handle("passes", CALLS.passes.params, (link) => answer(asAdmin(link).here()));
  mesh.handle("confirm", CALLS.confirm.params, (link, { key, passMs }) => {
    if (key === link.peer.key) throw new Refusal("A device cannot renew its own pass. Confirm it on another device.");
    return answer(asAdmin(link).renewHere(key, passMs));
  });
  mesh.handle("revoke", CALLS.revoke.params, (link, { key }) => answer(asAdmin(link).revokeHere(key)));
}
