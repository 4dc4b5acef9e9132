/** A task that follows its user to the standby. */
import type { Language } from "../records";

const en = {
  overtaken: "The task goes on at the standby instead.",
  waitingFor: (standby: string) => `Waiting for ${standby}`,
  lapsed: (owner: string, standby: string, takeover: string) =>
    `${owner} is cut off from ${standby}, which may be running this task now, so ${owner} waits. To go on there anyway, run on ${owner}: ${takeover}`,
  unconfirmed: (standby: string) =>
    `${standby} is out of reach. It has to hear of the handoff, or it could take the task too.`,
  mayRunThere: (standby: string) =>
    `${standby} cannot be reached, and may be running this task now. If it is, both will until they meet again. This takeover then wins.`,
  released: (owner: string, standby: string) => `${owner} went to sleep, so the task went on at ${standby}`,
  vanished: (owner: string, standby: string) => `${owner} stopped answering, so the task went on at ${standby}`,
  again: (steps: string) => `Cut short, and run again from the files as they were before: ${steps}`,
  stale: (owner: string) =>
    `The copy lacks some of what was done on ${owner}. Resume to go on without that, or take the task over on ${owner}.`,
  withoutGit: (top: string) =>
    `Only this folder would move to another computer, without its git repository or anything else in ${top}. To take those along, start the task in ${top}.`,
  cameWithoutGit: (top: string) =>
    `Only a part of ${top} came along, so there is no git here. Commit and push once the task is back.`,
  alert: "The task has moved",
  bringHome: (home: string) => `Bring back to ${home}`,
};

const ko: typeof en = {
  overtaken: "작업은 대신 대기 기기에서 이어집니다.",
  waitingFor: (standby) => `${standby} 기다리는 중`,
  lapsed: (owner, standby, takeover) =>
    `${owner}에서 ${standby}에 연결할 수 없습니다. ${standby}에서 이 작업을 실행 중일 수 있어 기다립니다. 그래도 계속하려면 ${owner}에서 실행하세요: ${takeover}`,
  unconfirmed: (standby) =>
    `${standby}에 연결할 수 없습니다. 넘기기를 알리지 않으면 그쪽에서도 작업을 가져갈 수 있습니다.`,
  mayRunThere: (standby) =>
    `${standby}에 연결할 수 없으며, 그쪽에서 이 작업을 실행 중일 수 있습니다. 그렇다면 다시 연결될 때까지 양쪽에서 실행되고, 그 뒤에는 이쪽이 우선합니다.`,
  released: (owner, standby) => `${owner} 절전으로 작업이 ${standby}에서 이어졌습니다`,
  vanished: (owner, standby) => `${owner} 응답이 끊겨 작업이 ${standby}에서 이어졌습니다`,
  again: (steps) => `중단되어 그 전의 파일에서 다시 실행: ${steps}`,
  stale: (owner) =>
    `사본에 ${owner}에서 한 작업 일부가 없습니다. 그대로 계속하려면 재개하고, 아니면 ${owner}에서 작업을 가져가세요.`,
  withoutGit: (top) =>
    `다른 컴퓨터로는 이 폴더만 옮겨지며, git 저장소와 ${top}의 나머지는 옮겨지지 않습니다. 함께 옮기려면 ${top}에서 작업을 시작하세요.`,
  cameWithoutGit: (top) => `${top}의 일부만 옮겨져 여기에는 git이 없습니다. 작업을 되가져간 뒤 커밋하고 푸시하세요.`,
  alert: "작업이 옮겨졌습니다",
  bringHome: (home) => `${home}(으)로 되가져오기`,
};

const zh: typeof en = {
  overtaken: "任务改在备用电脑上继续。",
  waitingFor: (standby) => `正在等待 ${standby}`,
  lapsed: (owner, standby, takeover) =>
    `${owner} 与 ${standby} 断开了，而 ${standby} 可能正在运行此任务，所以 ${owner} 在等待。若仍要继续，请在 ${owner} 上运行：${takeover}`,
  unconfirmed: (standby) => `无法连接 ${standby}。必须让它知道这次移交，否则它也可能接手任务。`,
  mayRunThere: (standby) =>
    `无法连接 ${standby}，它可能正在运行此任务。若是如此，重新连接前两边都会运行，之后以这次接管为准。`,
  released: (owner, standby) => `${owner} 进入睡眠，任务已在 ${standby} 上继续`,
  vanished: (owner, standby) => `${owner} 失去响应，任务已在 ${standby} 上继续`,
  again: (steps) => `被中断，已从之前的文件重新运行：${steps}`,
  stale: (owner) => `副本缺少在 ${owner} 上完成的部分工作。可以就此继续任务，或在 ${owner} 上接管。`,
  withoutGit: (top) =>
    `转移到另一台电脑时只带上此文件夹，不含 git 仓库和 ${top} 中的其他内容。要一并带上，请在 ${top} 中启动任务。`,
  cameWithoutGit: (top) => `只转移了 ${top} 的一部分，所以这里没有 git。请在任务带回后再提交和推送。`,
  alert: "任务已转移",
  bringHome: (home) => `带回 ${home}`,
};

export const FOLLOWING_WORDING: Record<Language, typeof en> = { en, ko, zh };
