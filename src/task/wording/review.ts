/** What baton says in a finished task's review. */
import type { Language } from "../records";

const en = {
  title: "Review",
  changes: "Changes",
  otherEffects: "Other effects",
  unknown: "Unknown outcomes",
  drift: "Scope drift",
  unusedGrants: "Unused grants",
  none: "none",
  more: (count: number) => `and ${count} more`,
  how: {
    added: (path: string) => `added ${path}`,
    changed: (path: string) => `changed ${path}`,
    deleted: (path: string) => `deleted ${path}`,
  },
  settled: { open: "not settled", done: "marked as done", retry: "run again", skip: "skipped" },
  refused: (run: string, limit: string, step: string) => `${run} was refused ${limit}: ${step}`,
  spare: (run: string, scope: string) => `${run} was given ${scope} and did not use it`,
};

const ko: typeof en = {
  title: "검토",
  changes: "변경",
  otherEffects: "그 밖의 영향",
  unknown: "알 수 없는 결과",
  drift: "범위 이탈",
  unusedGrants: "쓰지 않은 권한",
  none: "없음",
  more: (count) => `외 ${count}개`,
  how: { added: (path) => `추가 ${path}`, changed: (path) => `수정 ${path}`, deleted: (path) => `삭제 ${path}` },
  settled: { open: "미확인", done: "완료로 표시됨", retry: "다시 실행됨", skip: "건너뜀" },
  refused: (run, limit, step) => `${run}의 ${limit} 시도가 거부됨: ${step}`,
  spare: (run, scope) => `${run}에 ${scope} 범위가 주어졌으나 쓰이지 않음`,
};

const zh: typeof en = {
  title: "回顾",
  changes: "更改",
  otherEffects: "其他影响",
  unknown: "未知结果",
  drift: "范围偏移",
  unusedGrants: "未使用的授权",
  none: "无",
  more: (count) => `另有 ${count} 项`,
  how: { added: (path) => `新增 ${path}`, changed: (path) => `修改 ${path}`, deleted: (path) => `删除 ${path}` },
  settled: { open: "尚未确认", done: "已标记为完成", retry: "已重新运行", skip: "已跳过" },
  refused: (run, limit, step) => `${run} 的 ${limit} 尝试被拒绝：${step}`,
  spare: (run, scope) => `${run} 获得了 ${scope}，但未使用`,
};

export const REVIEW_WORDING: Record<Language, typeof en> = { en, ko, zh };
