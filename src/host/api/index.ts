/** What a terminal can ask of the daemon. */

import * as z from "zod/mini";
import { hex } from "../../../sync/bytes";
import { Count } from "../../../sync/record";
import { Refusal } from "../../../sync/refusal";
import { awaitOwner, awaitTask, reachOwner, waitFor } from "../../agent/device/await-owner";
import { type Device, NewTask } from "../../agent/device/device";
import { pastFoldersOn } from "../../agent/transfer/lineage";
import { byPrefix, Command, draftOf } from "../../task/commands";
import { loosens } from "../../task/fold/apply-request";
import { Upload } from "../../task/messages/screen";
import { artifactsOf, attachmentsOf, folderOf, statusOf } from "../../task/state";
import { reviewOf } from "../../task/view/review";
import { nameOf, waitingLine } from "../../task/view/status-lines";
import { viewOf } from "../../task/view/view";
import { checkedGrant } from "../computer/grants";
import { startTask } from "../computer/start-task";
import { learnWorkspace } from "../home/secrets";
import type { AssistantApi } from "./assistant";
import { changesApi } from "./changes";
import type { ChatApi } from "./chat";
import type { ApiContext } from "./context";
import { devicesApi } from "./devices";
import { historyApi } from "./history";
import { hostsApi } from "./hosts";
import { inputHistoryApi } from "./input-history";
import { type ClientSession, type Method, method, OfTask, ShellVariables } from "./method";
import { requirePerson } from "./require-person";
import type { SchedulesApi } from "./schedules";
import { screenApi } from "./screen";
import { setupApi } from "./setup";
import { Subscriptions } from "./subscriptions";
import { takeoverApi } from "./takeover";
import { textsApi } from "./texts";
import { storeUploads } from "./uploads";
import { userSetupApi } from "./user-setup";
import { worktreesApi } from "./worktrees";

const Nothing = z.object({});
/** An editor's MCP servers. */
const Servers = z.optional(z.record(z.string(), z.unknown()));
const Listing = z.object({ most: z.optional(Count) });

const NEED_NO_LIST = ["hello", "exit", "setup", "reserve", "rival", "start"];
const RENEWAL_MS = 1000;
const PIECE_BYTES = 4 * 1024 * 1024;

export type Api = ReturnType<typeof apiOf>;

export function apiOf(daemon: ApiContext, assistantApi: AssistantApi, chatApi: ChatApi, schedulesApi: SchedulesApi) {
  const api = {
    ...lifecycleApi(daemon),
    ...taskApi(daemon),
    ...historyApi(daemon.device),
    ...assistantApi.api,
    ...chatApi.api,
    ...schedulesApi.api,
    ...screenApi,
    ...setupApi(daemon),
    ...userSetupApi(daemon),
    ...inputHistoryApi(daemon.device),
    ...takeoverApi(daemon),
    ...devicesApi(daemon.net, daemon.device, daemon.supervisor),
    ...hostsApi(daemon),
    ...changesApi(daemon.home, daemon.device),
    ...worktreesApi(daemon.device, daemon.computer.worktrees),
  };
  for (const [name, one] of Object.entries<Method>(api))
    if (!NEED_NO_LIST.includes(name)) awaitList(one, daemon.device);
  return api;
}

/** The whole list of tasks is read when a call first needs it, so that starting a task costs the same with any number. */
function awaitList(one: Method, { taskCache }: Pick<Device, "taskCache">): void {
  const { serve } = one;
  one.serve = async (params, session) => {
    if (!taskCache.summaries.has(OfTask.safeParse(params).data?.task ?? "")) await taskCache.loadList();
    return serve(params, session);
  };
}

/** A newer baton calls `hello` and `exit` on an older daemon, so those two never change. */
function lifecycleApi({
  build,
  device,
  supervisor,
  exit,
}: Pick<ApiContext, "build" | "device" | "supervisor" | "exit">) {
  return {
    hello: method(Nothing, () => ({ build, version: VERSION, pid: process.pid, device: device.self.card.name })),
    exit: method(z.object({ unlessExecuting: z.boolean() }), ({ unlessExecuting }) => {
      if (unlessExecuting && supervisor.isExecuting) throw new Refusal("A command is running.", "executing");
      exit();
    }),
    find: method(z.object({ device: z.string() }), (params) => device.roster.find(params.device)),
  };
}

function taskApi(context: Pick<ApiContext, "device" | "computer" | "supervisor" | "net">) {
  const { device, computer, supervisor, net } = context;
  const { taskCache, platform } = device;
  const subscriptions = new Subscriptions(device);
  const list = (most?: number) => ({ tasks: device.list().slice(0, most), presence: device.presence() });
  /** A daemon that this very command started would otherwise answer with what it knew before it stopped. */
  const find = async (task: string) => {
    if (!computer.launches.has(task)) await supervisor.wakeCheck.caughtUp();
    return device.find(task);
  };
  const Start = z.object({
    spec: z.omit(NewTask, { user: true }),
    variables: ShellVariables,
    pipe: z.optional(z.boolean()),
    files: z.optional(z.array(Upload)),
    /** From `reserve`. */
    nonce: z.optional(z.string()),
    servers: Servers,
  });
  const Steer = z.extend(OfTask, {
    command: Command,
    variables: z.optional(ShellVariables),
    files: z.optional(z.array(Upload)),
    relaunch: z.optional(z.boolean()),
    servers: Servers,
  });

  /** A task that paused for want of a key can be given one by the shell that resumes it. */
  const request = async (
    { task, command, variables, files, relaunch, servers }: z.infer<typeof Steer>,
    session: ClientSession,
  ) => {
    const id = device.find(task);
    if (servers) requirePerson(session);
    if (variables) computer.prepare(variables);
    const attached =
      files?.length && command.kind === "send" ? { attachments: await storeUploads(platform.blobs, id, files) } : {};
    return taskCache.with(id, async ({ state }) => {
      const draft = command.kind === "model" && draftOf(state, device.key, command);
      if (draft && draft.kind === "model" && state.term.owner === device.key)
        await computer.choose(state, draft.body.name, variables);
      if (variables && (relaunch || command.kind === "resume" || statusOf(state) === "paused"))
        computer.launches.set(id, {
          ...computer.launchOf(state),
          variables,
          ...(servers && { servers }),
          term: state.terms.length,
        });
      for (const { workspace } of pastFoldersOn(state, device.key)) learnWorkspace(computer.masker, workspace);
      const isLocalGrant = command.kind === "grant" && state.term.owner === device.key;
      const resolved = isLocalGrant && {
        boundary: checkedGrant(command.boundary, folderOf(state), variables ?? process.env),
      };
      return device.request(
        id,
        { ...command, ...attached, ...resolved },
        undefined,
        (draft) => loosens(draft) && requirePerson(session),
      );
    });
  };

  return {
    ...textsApi(device, subscriptions),
    /** The id that a task will have if it is started with this nonce. Nothing is stored. */
    reserve: method(Nothing, () => {
      const nonce = hex(platform.crypto.random(8));
      return { nonce, id: taskCache.idOf(device.key, nonce) };
    }),
    start: method(Start, async ({ spec, variables, pipe, files, nonce, servers }, session) => {
      if (spec.allow?.length || servers) requirePerson(session);
      if (nonce) await taskCache.loadList();
      if (nonce && taskCache.summaries.has(taskCache.idOf(device.key, nonce)))
        throw new Refusal("That task has been started already.");
      const attach = (task: string) => storeUploads(platform.blobs, task, files);
      return {
        id: await startTask(
          device,
          computer,
          { ...spec, nonce },
          { variables, attach, servers, terminal: pipe ? session : undefined },
        ),
      };
    }),
    list: method(Listing, ({ most }) => supervisor.wakeCheck.caughtUp().then(() => list(most))),
    /** Only what `ls` prints, which for thousands of tasks is much the quicker. */
    rows: method(Nothing, async () => {
      await supervisor.wakeCheck.caughtUp();
      const tasks = device
        .list()
        .map(({ id, goal, status, language, owner, asks, step, progress, workspace, updatedAt }) => {
          return { id, goal, status, language, owner, asks, step, progress, workspace, updatedAt };
        });
      return { tasks, presence: device.presence() };
    }),
    /** With `recent`, it has only so many of the last steps, and those of unknown outcome. `omitted` counts the rest. */
    show: method(z.extend(OfTask, { recent: z.optional(Count) }), async (params) =>
      taskCache.with(await find(params.task), async (task) => {
        const expired = await device.renewExpiredAsks(task);
        const isRenewed = () => expired.every(({ id, call }) => call.ask?.id !== id) || undefined;
        if (expired.length > 0) await waitFor(device, task, isRenewed, RENEWAL_MS);
        const { state } = task;
        const first = state.steps.length - (params.recent ?? Infinity);
        const steps = state.steps.filter(({ outcome }, index) => index >= first || outcome === "unknown");
        const view = viewOf(state, device.presence(), platform.clock.now(), steps);
        return { ...view, review: reviewOf(state) ?? null, omitted: state.steps.length - steps.length || undefined };
      }),
    ),
    request: method(Steer, async (params, session) => ({ request: await request(params, session) })),
    /** A request, and the owner's answer. `confirmed` is false if the owner is out of reach. */
    steer: method(Steer, async (params, session) =>
      taskCache.with(await find(params.task), async (task) => {
        const owner = () => nameOf(device.presence(), task.state.term.owner);
        if (params.command.kind === "handoff" && !(await reachOwner(device, task)))
          throw new Refusal(
            `${owner()} runs this task and does not answer, so it cannot hand it over. Bring it online, or see: baton takeover ${params.task}`,
          );
        const id = await request(params, session);
        const confirmed = await awaitOwner(device, task, id);
        const view = viewOf(task.state, device.presence(), platform.clock.now());
        return {
          request: id,
          confirmed,
          task: view,
          waiting: waitingLine(view.language, device.presence(), task.state.term.owner),
        };
      }),
    ),
    ask: method(z.object({ ask: z.string() }), async (params) => {
      await supervisor.wakeCheck.caughtUp();
      const open = device.list().flatMap(({ id: task, asks }) => asks.map((id) => ({ id, task })));
      const hint = "It may have been decided, or have become void. See what is open with: baton ls";
      return byPrefix(open, params.ask, "open ask", hint);
    }),
    watch: method(OfTask, async ({ task }, session) => {
      await subscriptions.task(session, task);
      if (device.network) void Promise.allSettled([net().then(({ forwarded }) => forwarded.watch(task))]);
      return device.presence();
    }),
    progress: method(OfTask, ({ task }, session) => subscriptions.progress(session, task)),
    unwatch: method(OfTask, ({ task }, session) => subscriptions.end(session, task)),
    watchList: method(Listing, ({ most }, session) => {
      subscriptions.list(session);
      return list(most);
    }),
    /** Returns once a task that another device has just made is here. */
    awaitTask: method(OfTask, ({ task }) => awaitTask(device, task)),
    task: method(OfTask, ({ task }) => find(task)),
    artifact: method(z.extend(OfTask, { name: z.string(), offset: Count }), (params) =>
      taskCache.with(device.find(params.task), async ({ id, state }) => {
        const attached = [...state.inputs.values()].flatMap(({ source }) => attachmentsOf(source));
        const artifact = [...artifactsOf(state), ...attached].find(({ name }) => name === params.name);
        if (!artifact)
          throw new Refusal(`The task has no artifact "${params.name}". See them with: baton show ${params.task}`);
        await device.network?.fetch(id, artifact, state.term.owner);
        const bytes = await platform.blobs.read(id, artifact.hash, params.offset, PIECE_BYTES);
        if (!bytes) throw new Refusal("This device no longer holds that artifact.");
        return bytes.toBase64();
      }),
    ),
  };
}
