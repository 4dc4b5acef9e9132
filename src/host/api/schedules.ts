/** Opens schedules to this computer's terminals and to paired devices. Their code loads only once there is one. */
import * as z from "zod/mini";
import type { Link } from "../../../sync/link";
import { memoize } from "../../../sync/memoize";
import type { Mesh } from "../../../sync/mesh";
import { Refusal } from "../../../sync/refusal";
import type { SpeakersSchedules } from "../../agent/assistant/schedules";
import { PEER_CALLS } from "../../task/messages/peer-calls";
import { ScheduleChange, ScheduleListing, ScheduleProposal, type ScheduleView } from "../../task/messages/schedules";
import { WORDING } from "../../task/wording";
import { isSendingInput } from "../desktop/detect-own-input";
import type { Asker, SchedulesContext } from "../schedules";
import { hasSchedules } from "../schedules/stored";
import { type ClientSession, method, ShellVariables } from "./method";
import { requirePerson } from "./require-person";

/** `key` is the computer that keeps the schedule. Unset: this one. */
const FromTerminal = { key: z.optional(z.string()), variables: ShellVariables };

export type SchedulesApi = ReturnType<typeof schedulesApiOf>;

/** A browser on this computer is within reach of the desktop tool. */
export const askerOver = ({ peer, isLocal }: Link): Asker => ({
  key: peer.key,
  requirePerson() {
    if (isLocal && peer.kind === "phone" && isSendingInput())
      throw new Refusal(WORDING.en.refused.synthetic, "synthetic");
  },
});

export function schedulesApiOf(context: SchedulesContext) {
  const { device } = context;
  const { roster, platform } = device;
  const schedules = memoize(async () => (await import("../schedules")).Schedules.open(context));

  const of = (asker: Asker): SpeakersSchedules => ({
    list: async (...args) => ((await hasSchedules(platform.store)) ? (await schedules()).list(asker, ...args) : []),
    propose: async (...args) => (await schedules()).propose(asker, ...args),
    change: async (...args) => (await schedules()).change(asker, ...args),
  });
  const askerAt = (session: ClientSession, variables?: Asker["variables"]): Asker => ({
    key: device.key,
    variables,
    requirePerson: () => requirePerson(session),
  });
  const ofTerminal = (...args: Parameters<typeof askerAt>) => of(askerAt(...args));

  async function callThere(key: string, topic: string, value: unknown): Promise<unknown> {
    await device.network?.mesh.reach([key]);
    const link = device.network?.mesh.linkTo(key);
    if (!link)
      throw new Refusal(`${roster.name(key)} is out of reach. Bring it online, then try again.`, "unreachable");
    return (await link.call(topic, { value })).value;
  }

  return {
    of,
    askerAt,
    /** At the daemon's start. */
    resume: async () => (await hasSchedules(platform.store)) && schedules(),
    api: {
      /** This computer's, then those of the others that let it look. `unreached` names those that did not answer. */
      schedules: method(z.extend(ScheduleListing, { onlyHere: z.optional(z.boolean()) }), async (params, session) => {
        const { language, onlyHere } = params;
        const others = onlyHere ? [] : roster.computers.filter((key) => roster.mayThere(key, "view"));
        const unreached: string[] = [];
        const listThere = (key: string): Promise<ScheduleView[]> =>
          callThere(key, "schedules", { language }).then(PEER_CALLS.schedules.result.parse, () => {
            unreached.push(roster.name(key));
            return [];
          });
        const lists = await Promise.all(
          [device.key, ...others].map(async (key) => {
            const list = key === device.key ? ofTerminal(session).list(language) : listThere(key);
            return (await list).map((view) => ({ ...view, key }));
          }),
        );
        return { schedules: lists.flat(), unreached };
      }),
      proposeSchedule: method(z.extend(ScheduleProposal, FromTerminal), async (params, session) => {
        const { key = device.key, variables, request, language } = params;
        if (key === device.key) return { ...(await ofTerminal(session, variables).propose(request, language)), key };
        context.computer.prepare(variables);
        const masked = { ...request, goal: context.computer.masker.text(request.goal) };
        const answer = await callThere(key, "schedule-propose", { request: masked, language });
        return { ...PEER_CALLS["schedule-propose"].result.parse(answer), key };
      }),
      changeSchedule: method(z.extend(ScheduleChange, FromTerminal), async (params, session) => {
        const { key = device.key, variables, id, action, language } = params;
        if (key === device.key) return { ...(await ofTerminal(session, variables).change(id, action, language)), key };
        if (action === "approve" || action === "resume") requirePerson(session);
        const answer = await callThere(key, "schedule-change", { id, action, language });
        return { ...PEER_CALLS["schedule-change"].result.parse(answer), key };
      }),
    },
    serve(mesh: Mesh): void {
      mesh.handle("schedules", ScheduleListing, async (link, { language }) => ({
        value: await of(askerOver(link)).list(language),
      }));
      mesh.handle("schedule-propose", ScheduleProposal, async (link, { request, language }) => ({
        value: await of(askerOver(link)).propose(request, language),
      }));
      mesh.handle("schedule-change", ScheduleChange, async (link, { id, action, language }) => ({
        value: await of(askerOver(link)).change(id, action, language),
      }));
    },
  };
}
