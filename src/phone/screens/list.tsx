/** The home screen: every task, with those that need the user first. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { progressText } from "../../task/checklist";
import { plain, visible } from "../../task/plain";
import { hasEnded } from "../../task/state";
import {
  briefStatus,
  isReachable,
  modelWaitLine,
  modelWaitOf,
  nameOf,
  type Presence,
} from "../../task/view/status-lines";
import type { Summary } from "../../task/view/summary";
import { ASSISTANT_WORDING } from "../../task/wording/assistant";
import { SCHEDULED_RUN_WORDING } from "../../task/wording/scheduled-run";
import { useLoaded, usePhone, useSignal } from "../components/hooks";
import { Icon, IconButton } from "../components/icon";
import { Group, RouteLink, Screen, Splash } from "../components/layout";
import { Queues } from "../components/queues";
import { Status } from "../components/status";
import { useDismissed } from "../task/notices";
import { agoOf, inWorkspace, labels, language, languageFor, timeOf } from "../wording";
import { OWNER_LABELS } from "../wording/owner";
import { type Pair, PairForm } from "./pairing";

const PAGE_TASKS = 100;

/** With fewer tasks than this, all are in view. */
const SEARCH_FROM_TASKS = 6;

/** Where the user was in the list, for when they come back to it. */
const place = { query: "", most: PAGE_TASKS, top: 0 };

const folded = (text: string): string => text.normalize().toLowerCase();

function matching(tasks: Summary[], query: string, presence: Presence): Summary[] {
  const words = folded(query).split(/\s+/).filter(Boolean);
  if (words.length === 0) return tasks;
  return tasks.filter(({ id, goal, workspace, folder, branch, owner }) => {
    const text = folded([id, goal, workspace ?? folder, branch, nameOf(presence, owner)].join(" "));
    return words.every((word) => text.includes(word));
  });
}

/** Returns what a task waits for from the user that its status does not say. */
function useWaits(): (task: Summary) => string | undefined {
  const userActions = usePhone().hostLoader.runtime?.context.userActions;
  useSignal(userActions?.changed);
  const [isDismissed] = useDismissed();
  const actions = [...(userActions?.open ?? [])].filter(
    ({ request, refusal }) => request.kind !== "location" || refusal,
  );
  return ({ id, failedHandoff }) => {
    const action = actions.find(({ task }) => task === id);
    if (action) return OWNER_LABELS[language].userAction[action.request.kind];
    return failedHandoff && !isDismissed(failedHandoff) ? labels.handoffFailed : undefined;
  };
}

export function List({ pair }: { pair: Pair }) {
  const phone = usePhone();
  const [{ query, most }, setPlace] = useState({ ...place });
  const move = (next: Partial<typeof place>) => setPlace({ ...Object.assign(place, next) });
  const page = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => page.current?.scrollTo({ top: place.top }), []);
  const waitOf = useWaits();
  const { device, passes, computers } = phone;
  const presence = device.presence();
  const sections = ["needsYou", "unsent", "active", "finished"] as const;
  const sectionOf = (task: Summary): (typeof sections)[number] => {
    if (task.needsUser || waitOf(task)) return "needsYou";
    if (task.pending?.includes(device.key) && !phone.isLinked(task.owner)) return "unsent";
    return hasEnded(task) ? "finished" : "active";
  };
  const all = device.list().filter((task) => !passes.hides(task));
  const found = Map.groupBy(matching(all, query, presence), sectionOf);
  const ordered = sections.flatMap((section) => found.get(section) ?? []);
  const tasks = ordered.slice(0, most);
  const lockedOut = passes.computers.filter(
    (key) => passes.lockout(key) && (computers.includes(key) || computers.length === 0),
  );
  const open = computers.filter((key) => !passes.lockout(key));
  const mustPair = computers.length === 0 || lockedOut.some((key) => passes.lockout(key) === "revoked");
  const subtitle = (
    <p class="links" role="status">
      {open.map((key) => (
        <span key={key} class={phone.isLinked(key) ? "status done" : "status away"}>
          {(phone.isLinked(key) ? labels.connectedTo : labels.connectingTo)(nameOf(presence, key))}
        </span>
      ))}
    </p>
  );
  const group = (section: (typeof sections)[number]) => {
    const rows = tasks.filter((task) => sectionOf(task) === section);
    return rows.length === 0 ? null : (
      <Group title={labels.section[section]}>
        {rows.map((task) => (
          <TaskRow
            key={task.id}
            task={{ ...task, language: languageFor(task) }}
            presence={presence}
            waitsFor={waitOf(task)}
          />
        ))}
      </Group>
    );
  };
  const actions = (
    <>
      {open.length > 0 && (
        <RouteLink to={{ screen: "assistant" }} class="round" aria-label={ASSISTANT_WORDING[language].title}>
          <Icon name="talk" />
        </RouteLink>
      )}
      {open.length > 0 && (
        <RouteLink to={{ screen: "schedules" }} class="round" aria-label={SCHEDULED_RUN_WORDING[language].title}>
          <Icon name="clock" />
        </RouteLink>
      )}
      <RouteLink to={{ screen: "settings" }} class="round" aria-label={labels.settings}>
        <Icon name="settings" />
      </RouteLink>
    </>
  );
  return (
    <Screen title={labels.tasks} subtitle={subtitle} actions={actions}>
      <div
        class="page roomy"
        ref={page}
        onScroll={({ currentTarget }) => Object.assign(place, { top: currentTarget.scrollTop })}
      >
        {lockedOut.map((key) => (
          <p key={key} class="callout" role="alert">
            {labels[passes.lockout(key) ?? "expired"](nameOf(presence, key))}
          </p>
        ))}
        {open.map((key) => {
          const trouble = phone.network.mesh.troubles.get(key);
          const matters = trouble && trouble.code !== "unreachable" && trouble.code !== "handshake";
          return matters ? (
            <p key={key} class="callout" role="alert">
              {plain(trouble.message)}
            </p>
          ) : null;
        })}
        {computers.length === 0 && lockedOut.length === 0 && <p class="callout">{labels.unpaired}</p>}
        {mustPair && <PairForm pair={pair} />}
        {open.map((key) => (
          <FailedNotification key={key} computer={key} />
        ))}
        {(all.length >= SEARCH_FROM_TASKS || query) && (
          <input
            class="field"
            type="search"
            aria-label={labels.search}
            placeholder={labels.search}
            value={query}
            onInput={({ currentTarget }) => move({ query: currentTarget.value, most: PAGE_TASKS })}
          />
        )}
        {query && ordered.length === 0 && <p class="event">{labels.noMatch}</p>}
        {group("needsYou")}
        {group("unsent")}
        {group("active")}
        {all.length > 0 && <Queues presence={presence} />}
        {group("finished")}
        {ordered.length > most && (
          <button type="button" class="button" onClick={() => move({ most: most + PAGE_TASKS })}>
            {labels.showMore}
          </button>
        )}
        {all.length === 0 && open.length > 0 && <Splash title={labels.noTasks} text={labels.noTasksText} />}
      </div>
      {open.some((key) => phone.maySteer(key)) && (
        <RouteLink to={{ screen: "new" }} class="button primary floating">
          <Icon name="plus" />
          {labels.newTask}
        </RouteLink>
      )}
    </Screen>
  );
}

/** A phone that is not being notified would otherwise never learn of it. It asks whenever the list is opened. */
function FailedNotification({ computer }: { computer: string }) {
  const phone = usePhone();
  const [isDismissed, dismiss] = useDismissed();
  const link = phone.network.mesh.linkTo(computer);
  const { value } = useLoaded(async () => link && phone.call(computer, "push-status"), [link]);
  const last = value?.last;
  const id = `push ${last?.at}`;
  if (!last?.error || isDismissed(id)) return null;
  return (
    <div class="callout closable" role="alert">
      <RouteLink to={{ screen: "settings" }}>{labels.notNotified(timeOf(last.at), plain(last.error))}</RouteLink>
      <IconButton icon="close" label={labels.dismiss} onClick={() => dismiss([id])} />
    </div>
  );
}

function TaskRow({ task, presence, waitsFor }: { task: Summary; presence: Presence; waitsFor?: string }) {
  const unsent = isReachable(presence, task.owner) ? [] : (task.pending ?? []).filter((key) => key === presence.self);
  const line = briefStatus(task, presence);
  const wait = modelWaitOf(task, presence);
  const owner = nameOf(presence, task.owner);
  const location = [line.includes(owner) ? "" : owner, task.workspace?.split(/[\\/]/).at(-1), task.branch].filter(
    Boolean,
  );
  return (
    <RouteLink to={{ screen: "task", task: task.id }} class="row task">
      <div class="top">
        <strong>{plain(task.goal)}</strong>
        <time>{agoOf(task.updatedAt)}</time>
      </div>
      {waitsFor && <p class="waits">{waitsFor}</p>}
      {unsent.length > 0 && <p class="waits">{labels.unsent(unsent.length, owner)}</p>}
      {wait && <p>{plain(modelWaitLine(wait, task.language))}</p>}
      {task.step && <code>{visible(inWorkspace(task.step, task.workspace))}</code>}
      <p>
        <Status task={task} presence={presence} line={line} />
        {task.progress && ` · ${progressText(task.progress)}`}
        {plain(location.map((part) => ` · ${part}`).join(""))}
      </p>
    </RouteLink>
  );
}
