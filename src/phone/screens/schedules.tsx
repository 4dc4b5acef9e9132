/** Every computer's schedules. Each lives on its computer, so this phone stores none, and lists those in reach. */

import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../../sync/refusal";
import type { ScheduleAction, ScheduleView } from "../../task/messages/schedules";
import { plain } from "../../task/plain";
import { changeLine } from "../../task/view/schedule-text";
import { ASSISTANT_WORDING } from "../../task/wording/assistant";
import { SCHEDULE_WORDING } from "../../task/wording/schedule";
import { SCHEDULED_RUN_WORDING } from "../../task/wording/scheduled-run";
import { useAction, usePhone } from "../components/hooks";
import { ConfirmedAction, Dialog, Fact, Group, RouteLink, Screen } from "../components/layout";
import { toast } from "../components/toast";
import { language } from "../wording";

const words = SCHEDULE_WORDING[language];

/** Undefined while the computer is out of reach or has not answered. It is asked again as time passes. */
function useSchedules(computer: string): [ScheduleView[] | undefined, reload: () => Promise<void>] {
  const phone = usePhone();
  const link = phone.network.mesh.linkTo(computer);
  const [heard, setHeard] = useState<{ on: unknown; all: ScheduleView[] }>();
  const reload = () =>
    phone.call(computer, "schedules", { language }).then(
      (all) => setHeard({ on: link, all }),
      (error) => void (link?.isOpen && toast(messageOf(error))),
    );
  useEffect(() => {
    void reload();
    return phone.changed.on(reload);
  }, [link]);
  return [link && heard?.on === link ? heard.all : undefined, reload];
}

export function Schedules() {
  const phone = usePhone();
  const computers = phone.computers.filter((key) => !phone.passes.lockout(key));
  return (
    <Screen title={SCHEDULED_RUN_WORDING[language].title} parent={{ screen: "list" }}>
      <div class="page">
        {computers.map((computer) => (
          <SchedulesOn key={computer} computer={computer} />
        ))}
        {computers.some((key) => phone.maySteer(key)) && (
          <Group note={words.howTo}>
            <RouteLink to={{ screen: "assistant" }} class="row action primary">
              {ASSISTANT_WORDING[language].title}
            </RouteLink>
          </Group>
        )}
      </div>
    </Screen>
  );
}

function SchedulesOn({ computer }: { computer: string }) {
  const phone = usePhone();
  const name = plain(phone.device.roster.name(computer));
  const [all, reload] = useSchedules(computer);
  const [openId, open] = useState<string>();
  const shown = all?.find(({ id }) => id === openId);
  if (!all) return phone.isLinked(computer) ? null : <p class="event">{words.unreached(name)}</p>;
  return (
    <>
      <Group title={name}>
        {all.length === 0 && <p class="row">{words.none}</p>}
        {all.map(({ id, goal, when, status, needsUser }) => (
          <button key={id} type="button" class="row task" onClick={() => open(id)}>
            <div class="top">
              <strong>{goal}</strong>
            </div>
            <p>{when}</p>
            <p class={needsUser ? "waits" : ""}>{status}</p>
          </button>
        ))}
      </Group>
      {shown && <ScheduleCard computer={computer} schedule={shown} reload={reload} close={() => open(undefined)} />}
    </>
  );
}

interface CardProps {
  computer: string;
  schedule: ScheduleView;
  reload?(): Promise<void>;
  close(): void;
}

/** The buttons come after all that an approval covers, so they are reached only by scrolling past it. */
function ScheduleCard({ computer, schedule, reload, close }: CardProps) {
  const phone = usePhone();
  const [busy, act] = useAction();
  const { id, state, goal, when, status, needsUser, card, history } = schedule;
  const actions = phone.maySteer(computer) ? schedule.actions : [];
  async function change(action: ScheduleAction): Promise<void> {
    const changed = await phone.call(computer, "schedule-change", { id, action, language }).finally(reload);
    close();
    toast(changeLine(changed, action, language));
  }
  return (
    <Dialog title={state === "proposed" ? card.title : when} close={close}>
      <p class="verbatim schedule-goal">{goal}</p>
      <p class={needsUser ? "callout" : "event"}>{status}</p>
      <Group note={card.notes.join(" ")}>
        {card.rows.map(({ label, text }) => (
          <Fact key={label} label={label} value={text} />
        ))}
      </Group>
      {actions.map((action) =>
        action === "remove" ? (
          <Group key={action}>
            <ConfirmedAction
              label={words.action.remove}
              text={words.removing}
              yes={words.action.remove}
              action={() => change(action)}
            />
          </Group>
        ) : (
          <button
            key={action}
            type="button"
            class="button primary"
            disabled={busy}
            onClick={() => act(() => change(action))}
          >
            {words.action[action]}
          </button>
        ),
      )}
      {history.length > 0 && (
        <Group title={words.history}>
          {history.map(({ task, text }) =>
            task ? (
              <RouteLink key={text} to={{ screen: "task", task }} class="row">
                {text}
              </RouteLink>
            ) : (
              <p key={text} class="row">
                {text}
              </p>
            ),
          )}
        </Group>
      )}
    </Dialog>
  );
}

/** What the assistant did about a schedule. It shows how the card begins, and a tap opens it as the computer has it now. */
export function ScheduleAct({ computer, id, text }: { computer: string; id: string; text: string }) {
  const phone = usePhone();
  const [, act] = useAction();
  const [shown, show] = useState<ScheduleView>();
  async function open(): Promise<void> {
    const found = (await phone.call(computer, "schedules", { language })).find((one) => one.id === id);
    if (found) show(found);
    else toast(words.gone);
  }
  return (
    <>
      <button type="button" class="act" onClick={() => act(open)}>
        {plain(text.split("\n", 2).join("\n"))}
        <strong>{words.open}</strong>
      </button>
      {shown && <ScheduleCard computer={computer} schedule={shown} close={() => show(undefined)} />}
    </>
  );
}
