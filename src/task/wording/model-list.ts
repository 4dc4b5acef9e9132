/** What a list of models says. */
import type { Language } from "../records";

const en = {
  price: (input: string, output: string) => `${input} in, ${output} out`,
  legend: "Windows are in tokens, and prices are for a million.",
  inUse: "in use",
  asTyped: "as typed",
  filter: "Type to filter",
  more: (count: number) => `${count} more. Type to narrow the list.`,
  unreachable: (device: string) => `${device} is out of reach, so its models cannot be listed. Name one: /model NAME`,
};

const ko: typeof en = {
  price: (input, output) => `입력 ${input}, 출력 ${output}`,
  legend: "컨텍스트 크기는 토큰 수이고, 가격은 100만 토큰 기준입니다.",
  inUse: "사용 중",
  asTyped: "입력한 대로",
  filter: "입력하여 찾기",
  more: (count) => `${count}개 더 있습니다. 입력하여 범위를 좁히세요.`,
  unreachable: (device) => `${device}에 연결할 수 없어 모델을 나열할 수 없습니다. 직접 지정하세요: /model NAME`,
};

const zh: typeof en = {
  price: (input, output) => `输入 ${input}，输出 ${output}`,
  legend: "上下文大小以 token 计，价格按每百万 token 计。",
  inUse: "使用中",
  asTyped: "按输入",
  filter: "输入以筛选",
  more: (count) => `还有 ${count} 个。请输入以缩小范围。`,
  unreachable: (device) => `无法连接 ${device}，不能列出其模型。请直接指定：/model NAME`,
};

export const MODEL_LIST_WORDING: Record<Language, typeof en> = { en, ko, zh };
