/** Makes whichever computer is in reach the phone's standby, so that the phone is not the only copy for long. */
import type { Device } from "../../agent/device/device";
import type { Task } from "../../agent/device/loaded-task";
import type { Standby } from "../../agent/handoff/standby-send";
import { concerns } from "../../task/ownership";

/** After a start or a change of network, the links come up in any order within about this long. */
const SETTLE_MS = 3000;

/** It prefers the computer that the latest task came from, which has the rest of the files. */
export function keepNearestStandby(device: Device, standby: Standby): void {
  const { key: self, roster, platform } = device;
  let source: string | undefined;
  let isChoosing = false;
  const isFit = (key: string | null | undefined) =>
    !!key && !!device.network?.mesh.linkTo(key) && roster.may(key, "steer") && roster.mayThere(key, "steer");

  let cancelWait: (() => void) | undefined;

  /** A standby that is not in reach is replaced only once it has had the time to link. */
  function review(isLate = false): void {
    const best = [source, standby.chosen, ...roster.computers].find(isFit);
    const isDue = best && standby.chosen !== undefined && best !== standby.chosen && !isChoosing;
    if (isDue && standby.chosen && best !== source && !isLate) {
      cancelWait ??= platform.clock.after(SETTLE_MS, () => review(true));
      return;
    }
    cancelWait?.();
    cancelWait = undefined;
    if (!isDue) return;
    isChoosing = true;
    standby
      .choose(best)
      .finally(() => {
        isChoosing = false;
      })
      .then(
        () => review(),
        (error) => platform.report("choosing a standby", error),
      );
  }

  let latest = 0;
  device.taskCache.touched.on(({ state }: Task) => {
    const since = (state.handoff?.request ?? state.term.opened).at;
    if (concerns(state, self) && since >= latest) {
      latest = since;
      source = state.terms.findLast(({ owner }) => owner !== self)?.owner;
    }
    review();
  });
  device.presenceChanged.on(() => review());
  standby.changed.on(() => review());
}
