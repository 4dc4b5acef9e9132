/** What baton says about other vendors' agents. */
import type { Language } from "../records";

const en = {
  reported: (outcome: string) => `${outcome}, as reported`,
  unasked: (outcome: string) => `${outcome}, as reported; it did not ask`,
  noResult: "no result reported",
  says: (agent: string) => `This is ${agent}'s own account of the step, and baton cannot hold it to that.`,
  reach: {
    write: (agent: string) =>
      `${agent} runs in the sandbox, where it and its commands can change the workspace, use the network and use its login, all without asking. Your other files stay closed.`,
    read: (agent: string) =>
      `${agent} runs in the sandbox, where the workspace is read-only. It and its commands can use the network and its login without asking. Your other files stay closed.`,
    host: (agent: string) =>
      `${agent} runs with no sandbox: full access as you, to your files, accounts and network, without asking.`,
  },
  risk: {
    unknown: (agent: string) => `baton cannot tell whether ${agent}, as it is set up here, asks before it acts.`,
    setting: (agent: string, source: string) => `${source} may let ${agent} act without asking.`,
    mode: (agent: string) => `${agent} did not keep to the mode in which it asks, so it was ended.`,
    acted: (agent: string) => `Earlier in this task, ${agent} acted without asking.`,
    approval: "So this one approval covers the commands that it runs unasked.",
  },
  start: (agent: string) => `Start ${agent}`,
  given: (what: string) => `It was given: ${what}`,
  fromBrief: (agent: string) =>
    `This device's own ${agent} continues from a brief that baton wrote from the task's history. It does not have the earlier session.`,
  lost: (agent: string) => `Whatever ${agent} was doing when baton stopped`,
  unreported: (files: string) => `Changed with no report: ${files}`,
  resultOf: (title: string) => `Result of: ${title}`,
  absent: (agent: string) => `It cannot run ${agent}, the agent that does this task.`,
  cannot: (agent: string, what: string, why: string) => `baton cannot hold ${agent} to "${what}": ${why}`,
  why: {
    host: "it has no sandbox here.",
    network: "it needs the network for its model, and so can reach anything else.",
    program: "it is a program that reads and runs what it likes inside the sandbox.",
    safe: "an outside agent need not ask before it acts.",
    tokens: "it does not report its tokens.",
  },
  instead: "Drop that constraint, or use baton's own agent.",
};

const ko: typeof en = {
  reported: (outcome) => `${outcome} (에이전트의 보고)`,
  unasked: (outcome) => `${outcome} (에이전트의 보고, 묻지 않고 실행)`,
  noResult: "보고된 결과 없음",
  says: (agent) => `이 내용은 ${agent}의 설명이며, baton은 그대로 하도록 강제할 수 없습니다.`,
  reach: {
    write: (agent) =>
      `${agent}은(는) 샌드박스에서 실행되며, 그 명령과 함께 묻지 않고 작업 폴더를 바꾸고 네트워크와 자신의 로그인을 쓸 수 있습니다. 다른 파일에는 접근할 수 없습니다.`,
    read: (agent) =>
      `${agent}은(는) 작업 폴더가 읽기 전용인 샌드박스에서 실행됩니다. 그 명령과 함께 묻지 않고 네트워크와 자신의 로그인을 쓸 수 있습니다. 다른 파일에는 접근할 수 없습니다.`,
    host: (agent) =>
      `${agent}은(는) 샌드박스 없이 실행됩니다. 묻지 않고 사용자 권한으로 파일, 계정, 네트워크에 모두 접근할 수 있습니다.`,
  },
  risk: {
    unknown: (agent) => `현재 설정에서 ${agent}이(가) 행동하기 전에 묻는지 baton은 알 수 없습니다.`,
    setting: (agent, source) => `${source} 때문에 ${agent}이(가) 묻지 않고 행동할 수 있습니다.`,
    mode: (agent) => `${agent}이(가) 먼저 묻는 모드를 유지하지 않아 종료했습니다.`,
    acted: (agent) => `이 작업에서 ${agent}이(가) 묻지 않고 행동한 적이 있습니다.`,
    approval: "따라서 이 승인 한 번이 묻지 않고 실행하는 명령 모두에 적용됩니다.",
  },
  start: (agent) => `${agent} 시작`,
  given: (what) => `전달된 항목: ${what}`,
  fromBrief: (agent) =>
    `이 기기의 ${agent}이(가) baton이 작업 기록으로 작성한 요약을 받아 이어서 진행합니다. 이전 세션은 갖고 있지 않습니다.`,
  lost: (agent) => `baton이 멈췄을 때 ${agent}이(가) 하던 일`,
  unreported: (files) => `보고 없이 변경됨: ${files}`,
  resultOf: (title) => `결과: ${title}`,
  absent: (agent) => `이 작업을 맡은 에이전트 ${agent}을(를) 실행할 수 없습니다.`,
  cannot: (agent, what, why) => `baton은 ${agent}에 "${what}" 제약을 강제할 수 없습니다. ${why}`,
  why: {
    host: "여기에는 샌드박스가 없습니다.",
    network: "모델을 쓰려면 네트워크가 필요하므로 다른 곳에도 접속할 수 있습니다.",
    program: "샌드박스 안에서 마음대로 읽고 실행하는 프로그램입니다.",
    safe: "외부 에이전트는 묻지 않고 행동할 수 있습니다.",
    tokens: "토큰 사용량을 보고하지 않습니다.",
  },
  instead: "그 제약을 빼거나 baton의 자체 에이전트를 사용하세요.",
};

const zh: typeof en = {
  reported: (outcome) => `${outcome}（据其报告）`,
  unasked: (outcome) => `${outcome}（据其报告，事先未询问）`,
  noResult: "未报告结果",
  says: (agent) => `这是 ${agent} 自己对该步骤的说明，baton 无法保证它照此执行。`,
  reach: {
    write: (agent) =>
      `${agent} 在沙箱中运行，它和它的命令无需询问即可修改工作区、使用网络和它的登录信息。你的其他文件不会开放。`,
    read: (agent) =>
      `${agent} 在沙箱中运行，工作区为只读。它和它的命令无需询问即可使用网络和它的登录信息。你的其他文件不会开放。`,
    host: (agent) => `${agent} 在没有沙箱的情况下运行：无需询问即可以你的身份完全访问你的文件、账户和网络。`,
  },
  risk: {
    unknown: (agent) => `baton 无法确定 ${agent} 在当前配置下是否会先询问再行动。`,
    setting: (agent, source) => `${source} 可能让 ${agent} 不经询问就行动。`,
    mode: (agent) => `${agent} 没有保持先询问的模式，因此已被终止。`,
    acted: (agent) => `在此任务中，${agent} 曾未经询问就采取行动。`,
    approval: "因此，这一次批准涵盖它未经询问运行的所有命令。",
  },
  start: (agent) => `启动 ${agent}`,
  given: (what) => `已提供给它：${what}`,
  fromBrief: (agent) => `此设备上的 ${agent} 将根据 baton 依任务历史写成的简报继续。它没有之前的会话。`,
  lost: (agent) => `baton 停止时 ${agent} 正在做的事`,
  unreported: (files) => `未经报告的更改：${files}`,
  resultOf: (title) => `结果：${title}`,
  absent: (agent) => `它无法运行执行此任务的代理 ${agent}。`,
  cannot: (agent, what, why) => `baton 无法对 ${agent} 强制执行“${what}”：${why}`,
  why: {
    host: "这里没有沙箱。",
    network: "它需要网络来访问模型，因此也能访问其他任何地址。",
    program: "它是一个程序，可以在沙箱内随意读取和运行。",
    safe: "外部代理行动前不必询问。",
    tokens: "它不报告词元用量。",
  },
  instead: "请去掉该限制，或使用 baton 自己的代理。",
};

export const OUTSIDE_AGENT_WORDING: Record<Language, typeof en> = { en, ko, zh };
