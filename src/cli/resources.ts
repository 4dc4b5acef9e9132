import { connect } from "../client/connect";
import { visible } from "../task/plain";
import { entryLabel, type LabelledEntry } from "../task/view/resource-queues";
import { type Output, report, table } from "./print";

export async function resources(options: Output): Promise<void> {
  const { presence } = await (await connect()).call("list", { most: 0 });
  const queues = presence.devices.flatMap(({ name: device, resources = [] }) =>
    resources.map((queue) => ({ ...queue, device })),
  );
  const dated = (entry: LabelledEntry) => ({ ...entry, since: new Date(entry.since).toISOString() });
  const value = queues.map((queue) => ({
    ...queue,
    holder: queue.holder && dated(queue.holder),
    waiters: queue.waiters.map(dated),
  }));
  report(options, value, () => {
    if (queues.length === 0) return "No task holds or waits for a resource.";
    const cells = (entry: LabelledEntry | null) =>
      entry ? [new Date(entry.since).toLocaleTimeString(), visible(entryLabel(entry, "en"))] : ["", "another daemon"];
    const rows = queues.flatMap(({ name, device, holder, waiters }) => [
      [`${name} on ${device}`, "holds", ...cells(holder)],
      ...waiters.map((entry, index) => ["", `waits (${index + 1})`, ...cells(entry)]),
    ]);
    return table([["RESOURCE", "", "SINCE", "TASK"], ...rows]);
  });
}
