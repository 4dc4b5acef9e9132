/** Each resource in use: its holder, and those behind it in order. */

import type { Command } from "../../task/commands";
import { plain } from "../../task/plain";
import { entryLabel, type LabelledEntry } from "../../task/view/resource-queues";
import type { Presence } from "../../task/view/status-lines";
import { agoOf, language, sharedWording } from "../wording";
import { useAction, usePhone } from "./hooks";
import { Group } from "./layout";

const words = sharedWording.resource;

export function Queues({ presence }: { presence: Presence }) {
  return presence.devices.flatMap(({ key, name: device, resources = [] }) =>
    resources.map(({ name, holder, waiters }) => (
      <Group key={`${key} ${name}`} title={`${plain(name)} · ${device}`}>
        {holder && (
          <EntryRow
            entry={holder}
            device={key}
            mark={words.holds}
            action={waiters.length > 0 ? [words.yield, { kind: "yield" }] : undefined}
          />
        )}
        {waiters.map((entry, index) => (
          <EntryRow
            key={entry.task ?? index}
            entry={entry}
            device={key}
            mark={`${sharedWording.status.queued} ${index + 1}`}
            action={index > 0 ? [words.first, { kind: "reorder", place: 1 }] : undefined}
          />
        ))}
      </Group>
    )),
  );
}

function EntryRow({
  entry,
  device,
  mark,
  action,
}: {
  entry: LabelledEntry;
  device: string;
  mark: string;
  action?: [string, Command];
}) {
  const phone = usePhone();
  const [busy, act] = useAction();
  const { task } = entry;
  return (
    <div class="row queue-entry">
      <div>
        {plain(entryLabel(entry, language))}
        <small>{`${mark} · ${agoOf(entry.since)}`}</small>
      </div>
      {action && task && phone.maySteer(device) && (
        <button type="button" disabled={busy} onClick={() => act(() => phone.send(task, action[1]))}>
          {action[0]}
        </button>
      )}
    </div>
  );
}
