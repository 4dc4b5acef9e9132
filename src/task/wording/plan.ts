/** What baton says about plans, checklists, interruptions and reviews. */
import type { Language } from "../records";

const en = {
  plan: "Plan",
  modeText: "Only reads, until you approve its plan.",
  checklist: "Checklist",
  choice: { once: "Approve", task: "Approve, in auto mode", edit: "Edit", back: "Send back" },
  edited: "edited",
  editsDone: "Done",
  whatToChange: "What should change?",
  approved: (device: string) => `Plan approved on ${device}`,
  sentBack: (device: string) => `Plan sent back on ${device}`,
  unseenEdits: (task: string) => `The plan has been edited. Read and decide it with: baton plan ${task}`,
  missedEdits: "My edits to the plan, which was closed without them:",
  empty: "The plan is empty. Write one, or send it back.",
  interrupt: "Interrupt",
  sendNow: "Interrupt and send now",
  interrupted: (device: string) => `Interrupted on ${device}`,
  whatNext: "Say what to do instead, or resume.",
  reviewing: "A sub-agent that can only read will review this. I will report its findings, and change nothing yet.",
};

const ko: typeof en = {
  plan: "계획",
  modeText: "계획을 승인할 때까지 읽기만 합니다.",
  checklist: "체크리스트",
  choice: { once: "승인", task: "승인하고 자동 모드로", edit: "편집", back: "돌려보내기" },
  edited: "편집됨",
  editsDone: "완료",
  whatToChange: "무엇을 바꿀까요?",
  approved: (device) => `${device}에서 계획 승인`,
  sentBack: (device) => `${device}에서 계획을 돌려보냄`,
  unseenEdits: (task) => `계획이 편집되었습니다. 읽고 결정하려면: baton plan ${task}`,
  missedEdits: "계획에 반영되지 못한 내 편집:",
  empty: "계획이 비어 있습니다. 내용을 쓰거나 돌려보내세요.",
  interrupt: "끼어들기",
  sendNow: "끼어들어 바로 보내기",
  interrupted: (device) => `${device}에서 끼어듦`,
  whatNext: "대신 할 일을 알려 주거나 재개하세요.",
  reviewing: "읽기만 하는 하위 에이전트가 검토합니다. 결과를 알려 드리고, 아직 아무것도 바꾸지 않겠습니다.",
};

const zh: typeof en = {
  plan: "计划",
  modeText: "只读，直到你批准它的计划。",
  checklist: "清单",
  choice: { once: "批准", task: "批准并使用自动模式", edit: "编辑", back: "退回" },
  edited: "已编辑",
  editsDone: "完成",
  whatToChange: "需要改什么？",
  approved: (device) => `计划已在 ${device} 上批准`,
  sentBack: (device) => `计划已在 ${device} 上退回`,
  unseenEdits: (task) => `计划已被编辑。阅读并决定：baton plan ${task}`,
  missedEdits: "我对计划所做但未被纳入的编辑：",
  empty: "计划是空的。请写入内容，或将其退回。",
  interrupt: "打断",
  sendNow: "打断并立即发送",
  interrupted: (device) => `已在 ${device} 上打断`,
  whatNext: "请说明改做什么，或继续。",
  reviewing: "一个只读的子代理将进行审查。我会报告它的发现，暂不做任何更改。",
};

export const PLAN_WORDING: Record<Language, typeof en> = { en, ko, zh };
