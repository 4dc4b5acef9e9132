/** Why a task's owner paused it as a runaway. */
import type { Language } from "../records";

const en = {
  spent: (limit: string) =>
    `The budget of ${limit} is used up. Nothing is lost. Resume to allow as much again, or change it with /budget.`,
  looping: (times: number, step: string) =>
    `The agent is in a loop: it repeated the same call with the same result ${times} times (${step}). Nothing is lost. Send it an instruction, or resume to let it go on.`,
  noProgress: (times: number) =>
    `The agent is making no progress: its context filled up ${times} times in a row with results that it had seen before. Nothing is lost. Choose a model with a larger context with /model, or send it a smaller part of the job.`,
};

const ko: typeof en = {
  spent: (limit) =>
    `예산(${limit})을 모두 썼습니다. 작업 내용은 그대로 있습니다. 재개하면 같은 양을 더 쓸 수 있고, /budget으로 바꿀 수도 있습니다.`,
  looping: (times, step) =>
    `에이전트가 같은 호출을 같은 결과로 ${times}번 반복했습니다(${step}). 작업 내용은 그대로 있습니다. 지시를 보내거나, 계속하려면 재개하세요.`,
  noProgress: (times) =>
    `에이전트가 진전을 내지 못하고 있습니다. 이미 본 결과로 컨텍스트가 ${times}번 연속 가득 찼습니다. 작업 내용은 그대로 있습니다. /model로 컨텍스트가 더 큰 모델을 고르거나, 일을 더 작게 나눠 보내세요.`,
};

const zh: typeof en = {
  spent: (limit) => `预算（${limit}）已用完，工作内容都还在。继续任务可再用同样多，也可用 /budget 修改。`,
  looping: (times, step) =>
    `智能体陷入循环：同一调用得到同一结果已重复 ${times} 次（${step}）。工作内容都还在。请发送指示，或继续任务。`,
  noProgress: (times) =>
    `智能体没有进展：上下文已连续 ${times} 次被见过的结果填满。工作内容都还在。请用 /model 选择上下文更大的模型，或把任务拆小后再发送。`,
};

export const RUNAWAY_WORDING: Record<Language, typeof en> = { en, ko, zh };
