/** What baton says about sub-agents. */
import type { Language } from "../records";

const en = {
  started: (run: string, scope: string) => `Sub-agent ${run} started, with scope: ${scope}`,
  ended: (run: string, outcome: string, used: string) => `Sub-agent ${run} ${outcome} · used: ${used}`,
  outcome: { done: "finished", failed: "failed", stopped: "was stopped", interrupted: "was interrupted" },
  refusals: (count: number) => `refused attempts: ${count}`,
  nothing: "nothing",
  link: (run: string, prompt: string) => `sub-agent ${run} “${prompt}”`,
  entrusts: "Its commands are given these secrets, and can do whatever those allow. The agent above it is not.",
};

const ko: typeof en = {
  started: (run, scope) => `하위 에이전트 ${run} 시작, 범위: ${scope}`,
  ended: (run, outcome, used) => `하위 에이전트 ${run} ${outcome} · 사용: ${used}`,
  outcome: { done: "완료", failed: "실패", stopped: "중지됨", interrupted: "중단됨" },
  refusals: (count) => `거부된 시도: ${count}`,
  nothing: "없음",
  link: (run, prompt) => `하위 에이전트 ${run} “${prompt}”`,
  entrusts:
    "이 에이전트의 명령은 이 비밀 값을 받아, 그것이 허용하는 모든 일을 할 수 있습니다. 상위 에이전트는 받지 않습니다.",
};

const zh: typeof en = {
  started: (run, scope) => `子代理 ${run} 已启动，范围：${scope}`,
  ended: (run, outcome, used) => `子代理 ${run} ${outcome} · 已使用：${used}`,
  outcome: { done: "已完成", failed: "失败", stopped: "已停止", interrupted: "被中断" },
  refusals: (count) => `被拒绝的尝试：${count}`,
  nothing: "无",
  link: (run, prompt) => `子代理 ${run}“${prompt}”`,
  entrusts: "它的命令会得到这些机密，并能做机密所允许的任何事。上级代理不会得到。",
};

export const RUN_WORDING: Record<Language, typeof en> = { en, ko, zh };
