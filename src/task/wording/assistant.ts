/** What baton itself says in and about the assistant's conversation. */
import type { Language } from "../records";

const en = {
  title: "Assistant",
  welcome:
    "Ask how a task is going, or have one started, told something or stopped. /status and /stop TASK need no model.",
  thinking: "thinking…",
  relayed: (device: string) => `written by the assistant, asked on ${device}`,
  stopRelayed: (device: string) => `Stop requested through the assistant on ${device}`,
  started: (task: string) => `Started ${task}`,
  keptPrivate: "It is private, because a private task was read first.",
  queues: (resource: string, holder: string, ahead: number) =>
    `It queues for ${resource} behind ${holder}${ahead > 0 ? ` and ${ahead} more` : ""}, once you allow it.`,
  sent: (task: string) => `Sent to ${task}`,
  stopped: (task: string) => `Stopped ${task}`,
  held: (resource: string, holder: string) => `${resource} is held by ${holder}`,
  idle: "Nothing is under way.",
  last: "Last to end:",
  more: (tasks: number) => `… and ${tasks} more`,
  which: "Nothing was stopped. Which task do you mean? Give /stop and its id.",
  over: (task: string, status: string) => `${task} is not running: ${status}.`,
  cutOff: "A restart or a deletion cut the answer short. Nothing will be repeated: check with /status.",
  cleared: "The conversation was cleared.",
};

const ko: typeof en = {
  title: "어시스턴트",
  welcome: "작업 상황을 묻거나 작업 시작, 전달, 중지를 요청하세요. /status와 /stop 작업은 모델 없이 동작합니다.",
  thinking: "생각 중…",
  relayed: (device) => `어시스턴트가 작성함 (${device}에서 요청)`,
  stopRelayed: (device) => `${device}에서 어시스턴트를 통해 중지를 요청함`,
  started: (task) => `시작함: ${task}`,
  keptPrivate: "비공개 작업을 읽은 뒤여서 이 작업도 비공개입니다.",
  queues: (resource, holder, ahead) =>
    `허용하면 ${holder}${ahead > 0 ? ` 외 ${ahead}개` : ""} 뒤에서 ${resource} 차례를 기다립니다.`,
  sent: (task) => `전달함: ${task}`,
  stopped: (task) => `중지함: ${task}`,
  held: (resource, holder) => `${resource} 사용 중: ${holder}`,
  idle: "진행 중인 작업이 없습니다.",
  last: "마지막으로 끝난 작업:",
  more: (tasks) => `… 외 ${tasks}개`,
  which: "아무것도 중지하지 않았습니다. 어느 작업인가요? /stop 뒤에 ID를 입력하세요.",
  over: (task, status) => `${task} 작업은 실행 중이 아닙니다: ${status}.`,
  cutOff: "재시작이나 삭제 때문에 답변이 중단되었습니다. 다시 실행되는 것은 없습니다. /status로 확인하세요.",
  cleared: "대화를 지웠습니다.",
};

const zh: typeof en = {
  title: "助手",
  welcome: "询问任务进展，或让助手开始任务、转达消息、停止任务。/status 和 /stop 任务 不需要模型。",
  thinking: "思考中…",
  relayed: (device) => `由助手撰写（在 ${device} 上请求）`,
  stopRelayed: (device) => `已在 ${device} 上通过助手请求停止`,
  started: (task) => `已开始 ${task}`,
  keptPrivate: "因为之前读取了私密任务，此任务也是私密的。",
  queues: (resource, holder, ahead) =>
    `获得允许后，它将排在 ${holder}${ahead > 0 ? ` 及另外 ${ahead} 个任务` : ""} 之后等待 ${resource}。`,
  sent: (task) => `已发送给 ${task}`,
  stopped: (task) => `已停止 ${task}`,
  held: (resource, holder) => `${resource} 的占用者：${holder}`,
  idle: "没有进行中的任务。",
  last: "最近结束的任务：",
  more: (tasks) => `… 还有 ${tasks} 个`,
  which: "未停止任何任务。你指的是哪一个？请输入 /stop 和它的 ID。",
  over: (task, status) => `${task} 未在运行：${status}。`,
  cutOff: "重启或删除中断了回答。不会重复任何操作，请用 /status 查看。",
  cleared: "对话已清除。",
};

export const ASSISTANT_WORDING: Record<Language, typeof en> = { en, ko, zh };
