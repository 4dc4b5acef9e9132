/** Every task, those that need the user first. */

import { useState } from "preact/hooks";
import { plain, visible } from "../../task/plain";
import { nameOf, type Presence, statusLine } from "../../task/view/status-lines";
import type { Summary } from "../../task/view/summary";
import { ASSISTANT_WORDING } from "../../task/wording/assistant";
import { usePhone } from "../hooks";
import { Go, Group, Screen, Splash } from "../parts/frame";
import { Icon } from "../parts/icon";
import { Queues } from "../parts/queues";
import { Status } from "../parts/status";
import { agoOf, inWorkspace, language, say } from "../wording";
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
  const barred = passes.computers.filter(
    (key) => passes.bar(key) && (computers.includes(key) || computers.length === 0),
  );
  const open = computers.filter((key) => !passes.bar(key));
  const mustPair = computers.length === 0 || barred.some((key) => passes.bar(key) === "revoked");
  const subtitle = (
    <p class="links" role="status">
      {open.map((key) => (
        <span key={key} class={phone.isLinked(key) ? "status done" : "status away"}>
          {(phone.isLinked(key) ? say.connectedTo : say.connectingTo)(nameOf(presence, key))}
        </span>
      ))}
    </p>
  );
  const group = (section: (typeof sections)[number]) => {
    const rows = tasks.filter((task) => sectionOf(task) === section);
    return rows.length === 0 ? null : (
      <Group title={say.section[section]}>
        {rows.map((task) => (
          <TaskRow key={task.id} task={task} presence={presence} />
        ))}
      </Group>
    );
  };
  const actions = (
    <>
      {open.length > 0 && (
        <Go to={{ screen: "assistant" }} class="round" aria-label={ASSISTANT_WORDING[language].title}>
          <Icon name="talk" />
        </Go>
      )}
      <Go to={{ screen: "settings" }} class="round" aria-label={say.settings}>
        <Icon name="settings" />
      </Go>
    </>
  );
  return (
    <Screen title={say.tasks} subtitle={subtitle} actions={actions}>
      <div class="page roomy">
        {barred.map((key) => (
          <p key={key} class="callout" role="alert">
            {say[passes.bar(key) ?? "expired"](nameOf(presence, key))}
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
        {computers.length === 0 && barred.length === 0 && <p class="callout">{say.unpaired}</p>}
        {mustPair && <PairForm pair={pair} />}
        {group("needsYou")}
        {group("active")}
        {all.length > 0 && <Queues presence={presence} />}
        {group("finished")}
        {all.length > most && (
          <button type="button" class="button" onClick={() => setMost(most + PAGE_TASKS)}>
            {say.showMore}
          </button>
        )}
        {all.length === 0 && open.length > 0 && <Splash title={say.noTasks} text={say.noTasksText} />}
      </div>
      {open.some((key) => phone.maySteer(key)) && (
        <Go to={{ screen: "new" }} class="button primary floating">
          <Icon name="plus" />
          {say.newTask}
        </Go>
      )}
    </Screen>
  );
}

function TaskRow({ task, presence }: { task: Summary; presence: Presence }) {
  const line = statusLine(task, presence);
  const owner = nameOf(presence, task.owner);
  const place = [line.includes(owner) ? "" : owner, task.workspace?.split(/[\\/]/).at(-1), task.branch].filter(Boolean);
  return (
    <Go to={{ screen: "task", task: task.id }} class="row task">
      <div class="top">
        <strong>{plain(task.goal)}</strong>
        <time>{agoOf(task.updatedAt)}</time>
      </div>
      {task.step && <code>{visible(inWorkspace(task.step, task.workspace))}</code>}
      <p>
        <Status task={task} presence={presence} line={line} />
        {plain(place.map((part) => ` · ${part}`).join(""))}
      </p>
    </Go>
  );
}
