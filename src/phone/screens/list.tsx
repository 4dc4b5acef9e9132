/** The home screen: every task, with those that need the user first. */

import { useState } from "preact/hooks";
import { plain, visible } from "../../task/plain";
import { briefStatus, modelWaitLine, modelWaitOf, nameOf, type Presence } from "../../task/view/status-lines";
import type { Summary } from "../../task/view/summary";
import { ASSISTANT_WORDING } from "../../task/wording/assistant";
import { usePhone } from "../components/hooks";
import { Icon } from "../components/icon";
import { Group, RouteLink, Screen, Splash } from "../components/layout";
import { Queues } from "../components/queues";
import { Status } from "../components/status";
import { agoOf, inWorkspace, labels, language } from "../wording";
import { type Pair, PairForm } from "./pairing";

const PAGE_TASKS = 100;

const sectionOf = ({ needsUser, status }: Summary) =>
  needsUser ? "needsYou" : status === "done" || status === "failed" || status === "stopped" ? "finished" : "active";

export function List({ pair }: { pair: Pair }) {
  const phone = usePhone();
  const [most, setMost] = useState(PAGE_TASKS);
  const { device, passes, computers } = phone;
  const presence = device.presence();
  const sections = ["needsYou", "active", "finished"] as const;
  const all = device.list().filter((task) => !passes.hides(task));
  const tasks = sections.flatMap((section) => all.filter((task) => sectionOf(task) === section)).slice(0, most);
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
          <TaskRow key={task.id} task={task} presence={presence} />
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
      <RouteLink to={{ screen: "settings" }} class="round" aria-label={labels.settings}>
        <Icon name="settings" />
      </RouteLink>
    </>
  );
  return (
    <Screen title={labels.tasks} subtitle={subtitle} actions={actions}>
      <div class="page roomy">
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
        {group("needsYou")}
        {group("active")}
        {all.length > 0 && <Queues presence={presence} />}
        {group("finished")}
        {all.length > most && (
          <button type="button" class="button" onClick={() => setMost(most + PAGE_TASKS)}>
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

function TaskRow({ task, presence }: { task: Summary; presence: Presence }) {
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
      {wait && <p>{plain(modelWaitLine(wait, task.language))}</p>}
      {task.step && <code>{visible(inWorkspace(task.step, task.workspace))}</code>}
      <p>
        <Status task={task} presence={presence} line={line} />
        {plain(location.map((part) => ` · ${part}`).join(""))}
      </p>
    </RouteLink>
  );
}
