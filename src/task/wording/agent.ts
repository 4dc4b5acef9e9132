/** What baton says of a task's model, context and budget. */
import type { Language } from "../records";

const en = {
  model: (device: string, model: string) => `Model set to ${model} on ${device}`,
  effort: (device: string, effort: string) => `Reasoning effort set to ${effort} on ${device}`,
  modelWait: {
    silent: (model: string) => `Waiting for ${model}, which is silent`,
    limited: (model: string) => `Waiting for ${model}, which is limiting the rate`,
    failing: (model: string) => `Waiting for ${model}, which is failing or overloaded`,
    unreachable: (model: string) => `Waiting for ${model}, which cannot be reached`,
    unusable: (model: string) => `Waiting for ${model}, whose last reply was unusable`,
  },
  retriesAfter: (seconds: number) => `retry after ${seconds} s`,
  noProgress: (times: number) =>
    `The agent is making no progress: its context filled up ${times} times in a row with results that it had seen before. Nothing is lost. Choose a model with a larger context with /model, or send it a smaller part of the job.`,
  compact: (device: string) => `Compaction requested on ${device}`,
  compacted: (before: string, after: string) => `Context compacted from about ${before} to ${after} tokens`,
  compactedTo: (size: string) => `Context compacted to about ${size} tokens`,
  notCompacted: (why: string) => `The context was not compacted. ${why}`,
  nothingToCompact: "It has no reply to shorten.",
  budget: (device: string, limits: string) => `Budget set on ${device}: ${limits}`,
  steps: (count: number) => `${count} ${count === 1 ? "step" : "steps"}`,
  tokens: (count: number) => `${count} tokens`,
  unlimited: "no limit",
  spent: (limit: string) =>
    `The budget of ${limit} is used up. Nothing is lost. Resume to allow as much again, or change it with /budget.`,
  looping: (times: number, step: string) =>
    `The agent is in a loop: it repeated the same call with the same result ${times} times (${step}). Nothing is lost. Send it an instruction, or resume to let it go on.`,
  forked: (task: string) => `Forked as task ${task}, in the same folder`,
  forkOf: (task: string) => `Forked from task ${task}, with its conversation`,
  waits: (what: string) => `Waiting for you, with no terminal to ask on: ${what}`,
  approveElsewhere: (ask: string) => `Decide on a paired device, or run: baton approve ${ask}, or: baton deny ${ask}`,
  answerElsewhere: (command: string) => `Answer on a paired device, or run: ${command}`,
  allowAhead: (boundary: string) => `To allow this from the start, add: --allow ${boundary}`,
};

const ko: typeof en = {
  model: (device, model) => `${device}에서 모델을 ${model}(으)로 바꿨습니다`,
  effort: (device, effort) => `${device}에서 추론 강도를 ${effort}(으)로 바꿨습니다`,
  modelWait: {
    silent: (model) => `${model} 대기 중: 응답이 없습니다`,
    limited: (model) => `${model} 대기 중: 요청 속도를 제한하고 있습니다`,
    failing: (model) => `${model} 대기 중: 오류 또는 과부하 상태입니다`,
    unreachable: (model) => `${model} 대기 중: 연결할 수 없습니다`,
    unusable: (model) => `${model} 대기 중: 마지막 응답을 쓸 수 없었습니다`,
  },
  retriesAfter: (seconds) => `${seconds}초 뒤 재시도`,
  noProgress: (times) =>
    `에이전트가 진전을 내지 못하고 있습니다. 이미 본 결과로 컨텍스트가 ${times}번 연속 가득 찼습니다. 작업 내용은 그대로 있습니다. /model로 컨텍스트가 더 큰 모델을 고르거나, 일을 더 작게 나눠 보내세요.`,
  compact: (device) => `${device}에서 컨텍스트 압축을 요청했습니다`,
  compacted: (before, after) => `컨텍스트를 약 ${before}에서 ${after} 토큰으로 압축했습니다`,
  compactedTo: (size) => `컨텍스트를 약 ${size} 토큰으로 압축했습니다`,
  notCompacted: (why) => `컨텍스트를 압축하지 않았습니다. ${why}`,
  nothingToCompact: "줄일 응답이 없습니다.",
  budget: (device, limits) => `${device}에서 예산을 정했습니다: ${limits}`,
  steps: (count) => `${count}단계`,
  tokens: (count) => `${count} 토큰`,
  unlimited: "제한 없음",
  spent: (limit) =>
    `예산(${limit})을 모두 썼습니다. 작업 내용은 그대로 있습니다. 재개하면 같은 양을 더 쓸 수 있고, /budget으로 바꿀 수도 있습니다.`,
  looping: (times, step) =>
    `에이전트가 같은 호출을 같은 결과로 ${times}번 반복했습니다(${step}). 작업 내용은 그대로 있습니다. 지시를 보내거나, 계속하려면 재개하세요.`,
  forked: (task) => `같은 폴더에서 작업 ${task}(으)로 분기했습니다`,
  forkOf: (task) => `작업 ${task}의 대화를 이어받아 분기했습니다`,
  waits: (what) => `물어볼 터미널이 없어 기다리는 중입니다: ${what}`,
  approveElsewhere: (ask) => `페어링된 기기에서 결정하거나 실행하세요: baton approve ${ask} 또는 baton deny ${ask}`,
  answerElsewhere: (command) => `페어링된 기기에서 답하거나 실행하세요: ${command}`,
  allowAhead: (boundary) => `처음부터 허용하려면 추가하세요: --allow ${boundary}`,
};

const zh: typeof en = {
  model: (device, model) => `已在 ${device} 上将模型改为 ${model}`,
  effort: (device, effort) => `已在 ${device} 上将推理强度设为 ${effort}`,
  modelWait: {
    silent: (model) => `正在等待 ${model}：没有响应`,
    limited: (model) => `正在等待 ${model}：请求被限速`,
    failing: (model) => `正在等待 ${model}：出错或过载`,
    unreachable: (model) => `正在等待 ${model}：无法连接`,
    unusable: (model) => `正在等待 ${model}：上一次回复无法使用`,
  },
  retriesAfter: (seconds) => `${seconds} 秒后重试`,
  noProgress: (times) =>
    `智能体没有进展：上下文已连续 ${times} 次被见过的结果填满。工作内容都还在。请用 /model 选择上下文更大的模型，或把任务拆小后再发送。`,
  compact: (device) => `已在 ${device} 上请求压缩上下文`,
  compacted: (before, after) => `上下文已从约 ${before} 压缩到 ${after} 个 token`,
  compactedTo: (size) => `上下文已压缩到约 ${size} 个 token`,
  notCompacted: (why) => `未压缩上下文。${why}`,
  nothingToCompact: "没有可压缩的回复。",
  budget: (device, limits) => `已在 ${device} 上设定预算：${limits}`,
  steps: (count) => `${count} 步`,
  tokens: (count) => `${count} 个 token`,
  unlimited: "不限",
  spent: (limit) => `预算（${limit}）已用完，工作内容都还在。继续任务可再用同样多，也可用 /budget 修改。`,
  looping: (times, step) =>
    `智能体陷入循环：同一调用得到同一结果已重复 ${times} 次（${step}）。工作内容都还在。请发送指示，或继续任务。`,
  forked: (task) => `已在同一文件夹中分叉为任务 ${task}`,
  forkOf: (task) => `从任务 ${task} 分叉而来，带有其对话`,
  waits: (what) => `没有可供询问的终端，正在等你：${what}`,
  approveElsewhere: (ask) => `请在已配对的设备上决定，或运行：baton approve ${ask} 或 baton deny ${ask}`,
  answerElsewhere: (command) => `请在已配对的设备上回答，或运行：${command}`,
  allowAhead: (boundary) => `要从一开始就允许，请加上：--allow ${boundary}`,
};

export const AGENT_WORDING: Record<Language, typeof en> = { en, ko, zh };
