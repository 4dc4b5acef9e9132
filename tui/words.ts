/** The terminal's own labels and key hints. Sentences about a task come from src/task. */
import type { Language } from "../src/task/records";

const en = {
  owns: "this device runs it",
  steers: (owner: string) => `steering: ${owner} runs it`,
  views: (owner: string) => `viewing: ${owner} runs it`,
  mode: (mode: string) => `${mode} mode`,
  grants: (names: string) => `granted: ${names}`,
  noTasks: "No tasks yet. Type what you want done, or !COMMAND to run a command.",
  settle: { done: "Mark it done", retry: "Retry it", skip: "Skip it" },
  takeover: { yes: "Take it over", no: "Leave it" },
  standby: (device: string | null) => (device ? `Standby: ${device}` : "No standby."),
  shown: (from: number, to: number, of: number) => `lines ${from}-${to} of ${of} · ↑↓ scroll`,
  more: (lines: number) => `… ${lines} more lines (Ctrl+O)`,
  lastOutput: (age: string) => `last output ${age} ago`,
  needYou: (tasks: number) => `${tasks} waiting for you`,
  below: "more below · ↓ or PgDn",
  chooseAgain: "Read the card, then choose again.",
  hint: {
    list: "↑↓ Enter open · type to start a task · Tab assistant · /help · Ctrl+C close",
    assistant: "Enter ask · /status · /stop TASK · Tab tasks · /help · Ctrl+C close",
    task: "Enter send · Ctrl+X stop · Esc tasks · /help · Ctrl+C close",
    choose: "Number or Tab, then Enter · Ctrl+T transcript · Esc tasks",
    peek: "Ctrl+T back to the card · ↑↓ scroll · Esc tasks",
    confirm: "Enter confirm · Tab next choice · Esc cancel",
    instruct: "Type what to do instead · Enter deny · Esc cancel",
    answer: "Type your answer · Enter send · Esc tasks",
  },
};
export type Words = typeof en;

const ko: Words = {
  owns: "이 기기에서 실행",
  steers: (owner) => `조종 중: ${owner}에서 실행`,
  views: (owner) => `보는 중: ${owner}에서 실행`,
  mode: (mode) => `${mode} 모드`,
  grants: (names) => `허용됨: ${names}`,
  noTasks: "아직 작업이 없습니다. 할 일을 입력하거나 !명령으로 명령을 실행하세요.",
  settle: { done: "완료로 표시", retry: "다시 실행", skip: "건너뛰기" },
  takeover: { yes: "인수하기", no: "그대로 두기" },
  standby: (device) => (device ? `대기 기기: ${device}` : "대기 기기가 없습니다."),
  shown: (from, to, of) => `${of}줄 중 ${from}-${to} · ↑↓ 스크롤`,
  more: (lines) => `… ${lines}줄 더 있음 (Ctrl+O)`,
  lastOutput: (age) => `마지막 출력: ${age} 전`,
  needYou: (tasks) => `확인 필요 ${tasks}개`,
  below: "아래에 더 있음 · ↓ 또는 PgDn",
  chooseAgain: "카드를 읽고 다시 선택하세요.",
  hint: {
    list: "↑↓ Enter 열기 · 입력하면 새 작업 · Tab 어시스턴트 · /help · Ctrl+C 닫기",
    assistant: "Enter 묻기 · /status · /stop 작업 · Tab 작업 목록 · /help · Ctrl+C 닫기",
    task: "Enter 보내기 · Ctrl+X 중지 · Esc 작업 목록 · /help · Ctrl+C 닫기",
    choose: "숫자 또는 Tab 후 Enter · Ctrl+T 대화 보기 · Esc 작업 목록",
    peek: "Ctrl+T 카드로 돌아가기 · ↑↓ 스크롤 · Esc 작업 목록",
    confirm: "Enter 확인 · Tab 다음 선택 · Esc 취소",
    instruct: "대신 할 일을 입력하세요 · Enter 거부 · Esc 취소",
    answer: "답을 입력하세요 · Enter 보내기 · Esc 작업 목록",
  },
};

const zh: Words = {
  owns: "在本设备上运行",
  steers: (owner) => `远程操控：在 ${owner} 上运行`,
  views: (owner) => `仅查看：在 ${owner} 上运行`,
  mode: (mode) => `${mode}模式`,
  grants: (names) => `已授权：${names}`,
  noTasks: "还没有任务。输入要做的事，或用 !命令 运行命令。",
  settle: { done: "标记为完成", retry: "重试", skip: "跳过" },
  takeover: { yes: "接管", no: "保持不变" },
  standby: (device) => (device ? `备用设备：${device}` : "没有备用设备。"),
  shown: (from, to, of) => `第 ${from}-${to} 行，共 ${of} 行 · ↑↓ 滚动`,
  more: (lines) => `… 还有 ${lines} 行 (Ctrl+O)`,
  lastOutput: (age) => `最后输出：${age} 前`,
  needYou: (tasks) => `${tasks} 个任务等你处理`,
  below: "下面还有内容 · ↓ 或 PgDn",
  chooseAgain: "请先阅读卡片，再重新选择。",
  hint: {
    list: "↑↓ Enter 打开 · 输入以开始任务 · Tab 助手 · /help · Ctrl+C 关闭",
    assistant: "Enter 提问 · /status · /stop 任务 · Tab 任务列表 · /help · Ctrl+C 关闭",
    task: "Enter 发送 · Ctrl+X 停止 · Esc 任务列表 · /help · Ctrl+C 关闭",
    choose: "按数字或 Tab，再按 Enter · Ctrl+T 查看记录 · Esc 任务列表",
    peek: "Ctrl+T 返回卡片 · ↑↓ 滚动 · Esc 任务列表",
    confirm: "Enter 确认 · Tab 下一项 · Esc 取消",
    instruct: "输入替代的做法 · Enter 拒绝 · Esc 取消",
    answer: "输入回答 · Enter 发送 · Esc 任务列表",
  },
};

export const WORDS: Record<Language, Words> = { en, ko, zh };
