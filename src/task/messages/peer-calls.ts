/** The calls that a paired device may make of a computer, besides syncing. Each side parses what it receives. */

import * as z from "zod/mini";
import { Address } from "../../../sync/group/records";
import { Role } from "../../../sync/group/roles";
import { Count, Hash, TaskId } from "../../../sync/record";
import { AssistantLog, AssistantMessage, Exchange, LongPoll } from "./assistant";
import { ScheduleChange, ScheduleListing, ScheduleProposal, ScheduleView } from "./schedules";
import { Screen } from "./screen";

const Nothing = z.optional(z.unknown());
const Paths = z.array(z.string());
const Key = z.string().check(z.regex(/^[\w=+/-]{16,128}$/));

/** A browser's `PushSubscription.toJSON()`. */
export const Subscription = z.object({
  endpoint: z.url({ protocol: /^https$/ }).check(z.maxLength(2048)),
  keys: z.object({ p256dh: Key, auth: Key }),
});
export type Subscription = z.infer<typeof Subscription>;

/** A subscription, and the VAPID keys that it was made for. */
export const PushTarget = z.extend(Subscription, { sender: z.object({ publicKey: Key, privateKey: Key }) });
export type PushTarget = z.infer<typeof PushTarget>;

/** The last attempt to notify. With no error, the service took the message. */
export const Delivery = z.object({ at: z.number(), error: z.nullable(z.string()) });
export type Delivery = z.infer<typeof Delivery>;

export const PushStatus = z.object({ subscribed: z.boolean(), last: z.nullable(Delivery) });
export type PushStatus = z.infer<typeof PushStatus>;

/** What a service worker receives. A test message has an empty `task`. */
export const PushPayload = z.object({ task: z.string(), title: z.string(), body: z.string() });
export type PushPayload = z.infer<typeof PushPayload>;

export const PassView = z.object({
  key: Hash,
  role: Role,
  expires: z.nullable(z.number()),
  lapsed: z.boolean(),
  member: z.boolean(),
});
export type PassView = z.infer<typeof PassView>;

/** A public name or IP address, and the ACME server that is to certify it. */
export const SiteChoice = z.object({
  address: z.union([z.ipv4(), z.ipv6(), z.hostname()]),
  directory: z.url({ protocol: /^https$/ }),
});
export type SiteChoice = z.infer<typeof SiteChoice>;

export const PEER_CALLS = {
  /** For admins: has the computer serve HTTPS, or with null stop. Answers with its address. */
  serve: { params: z.nullable(SiteChoice), result: z.optional(z.string()) },
  /** Says something to the computer's assistant, which acts with the caller's rights. */
  assistant: { params: AssistantMessage, result: Exchange },
  /** What the caller may see of the assistant's conversation. */
  talk: { params: LongPoll, result: AssistantLog },
  /** The computer's schedules. A device that may steer can propose one, and approve, pause, resume or remove one. */
  schedules: { params: ScheduleListing, result: z.array(ScheduleView) },
  "schedule-propose": { params: ScheduleProposal, result: ScheduleView },
  "schedule-change": { params: ScheduleChange, result: ScheduleView },
  /** Where the caller may start tasks. */
  folders: { params: Nothing, result: z.array(z.string()) },
  /** For devices that may steer: which of a task's files would go to a phone. With `list`, also all there are. */
  "phone-files": {
    params: z.object({ task: TaskId, picked: z.optional(Paths), list: z.optional(z.boolean()) }),
    result: z.object({
      isWhole: z.boolean(),
      count: Count,
      bytes: Count,
      taken: Paths,
      changed: Paths,
      files: z.optional(z.array(z.object({ name: z.string(), size: Count }))),
    }),
  },
  /** The origin of the phone's page. */
  page: { params: Address, result: Nothing },
  /** Null ends the subscription. */
  "push-subscribe": { params: z.nullable(PushTarget), result: PushStatus },
  /** Answers once the push service has: a failure is in `last.error`. */
  "push-test": { params: Nothing, result: PushStatus },
  "push-status": { params: Nothing, result: PushStatus },
  /** For devices that may steer: the computer's screen as it is now. */
  screen: { params: Nothing, result: Screen },
  /** For admins: the passes that the computer can change. */
  passes: { params: Nothing, result: z.array(PassView) },
  /** For admins: renews a pass, by default for as long as it was first given. */
  confirm: { params: z.object({ key: Hash, passMs: z.optional(z.number().check(z.positive())) }), result: PassView },
};

export type PeerCall = keyof typeof PEER_CALLS;
export type PeerParams<C extends PeerCall> = z.infer<(typeof PEER_CALLS)[C]["params"]>;
export type PeerResult<C extends PeerCall> = z.infer<(typeof PEER_CALLS)[C]["result"]>;

/** Where the page shows one task. */
export const taskPath = (task: string): string => `/#task=${task}`;
