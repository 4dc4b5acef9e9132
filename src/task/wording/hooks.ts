/** What is said about hooks. */
import type { Language } from "../records";

const en = {
  trust:
    "From now on they run in this repository without asking, in every task, until they or their scripts change. Each " +
    "runs in the sandbox, with the files and hosts that its command line names. A hook can block a step, and never approves one.",
  untrust: "Withdraw it with: baton hooks untrust. If you deny this, the task goes on without them.",
  yes: "Trust them",
  needsMore: (event: string, source: string) =>
    `This ${event} hook, from ${source}, needs more than its command names.`,
  asks: (reason: string | undefined) =>
    reason ? `A hook asks you to confirm this: ${reason}` : "A hook that checks this step did not clear it.",
  halted: (reason: string) => `A hook stopped the agent. ${reason}`,
};

const ko: typeof en = {
  trust:
    "이제부터 훅이나 그 스크립트가 바뀔 때까지 이 저장소의 모든 작업에서 묻지 않고 실행됩니다. 각 훅은 명령줄에 적힌 파일과 " +
    "호스트만 열린 샌드박스에서 실행됩니다. 훅은 단계를 막을 수 있지만 승인하지는 못합니다.",
  untrust: "철회하려면: baton hooks untrust. 거부하면 작업은 훅 없이 계속됩니다.",
  yes: "신뢰",
  needsMore: (event, source) => `${source}의 ${event} 훅에 명령에 적힌 것보다 많은 권한이 필요합니다.`,
  asks: (reason) => (reason ? `훅이 확인을 요청합니다: ${reason}` : "이 단계를 검사하는 훅이 통과시키지 않았습니다."),
  halted: (reason) => `훅이 에이전트를 멈췄습니다. ${reason}`,
};

const zh: typeof en = {
  trust:
    "从现在起，在钩子或其脚本改变之前，它们会在此仓库的每个任务中直接运行，不再询问。每个钩子都在沙箱中运行，" +
    "可使用其命令行中写明的文件和主机。钩子可以阻止步骤，但不能批准步骤。",
  untrust: "撤回信任：baton hooks untrust。如果拒绝，任务将在没有这些钩子的情况下继续。",
  yes: "信任",
  needsMore: (event, source) => `${source} 中的 ${event} 钩子需要的权限超出了其命令所写明的范围。`,
  asks: (reason) => (reason ? `钩子请你确认：${reason}` : "检查此步骤的钩子没有放行。"),
  halted: (reason) => `钩子停止了智能体。${reason}`,
};

export const HOOK_WORDING: Record<Language, typeof en> = { en, ko, zh };
