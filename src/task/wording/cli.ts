/** What only the command line says of a task. */
import type { Language } from "../records";

const en = {
  waits: (what: string) => `Waiting for you, with no terminal to ask on: ${what}`,
  approveElsewhere: (ask: string) => `Decide on a paired device, or run: baton approve ${ask}, or: baton deny ${ask}`,
  answerElsewhere: (command: string) => `Answer on a paired device, or run: ${command}`,
  allowAhead: (boundary: string) => `To allow this from the start, add: --allow ${boundary}`,
  compactedTo: (size: string) => `Context compacted to about ${size} tokens`,
  waitOver: (model: string) => `No longer waiting for ${model}`,
  openReasoning: "add --reasoning to read it",
};

const ko: typeof en = {
  waits: (what) => `물어볼 터미널이 없어 기다리는 중입니다: ${what}`,
  approveElsewhere: (ask) => `페어링된 기기에서 결정하거나 실행하세요: baton approve ${ask} 또는 baton deny ${ask}`,
  answerElsewhere: (command) => `페어링된 기기에서 답하거나 실행하세요: ${command}`,
  allowAhead: (boundary) => `처음부터 허용하려면 추가하세요: --allow ${boundary}`,
  compactedTo: (size) => `컨텍스트를 약 ${size} 토큰으로 압축했습니다`,
  waitOver: (model) => `${model} 대기가 끝났습니다`,
  openReasoning: "읽으려면 --reasoning을 추가하세요",
};

const zh: typeof en = {
  waits: (what) => `没有可供询问的终端，正在等你：${what}`,
  approveElsewhere: (ask) => `请在已配对的设备上决定，或运行：baton approve ${ask} 或 baton deny ${ask}`,
  answerElsewhere: (command) => `请在已配对的设备上回答，或运行：${command}`,
  allowAhead: (boundary) => `要从一开始就允许，请加上：--allow ${boundary}`,
  compactedTo: (size) => `上下文已压缩到约 ${size} 个 token`,
  waitOver: (model) => `不再等待 ${model}`,
  openReasoning: "加上 --reasoning 可查看",
};

export const CLI_WORDING: Record<Language, typeof en> = { en, ko, zh };
