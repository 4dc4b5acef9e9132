/** The labels of the Changes screen, in all three languages. */
import { language } from "../wording";

const en = {
  files: (count: number) => (count === 1 ? "1 file" : `${count} files`),
  filter: "Filter by name",
  toActions: "Finish…",
  how: { added: "added", deleted: "deleted", modified: "changed" },
  hint: "Tap a line to comment on it.",
  commentOn: (place: string) => `Comment on ${place}`,
  keepComment: "Done",
  sendComments: (count: number) => (count === 1 ? "Send the comment" : `Send ${count} comments`),
  revertFile: "Revert this file",
  revertFileSince: "Revert this file to before this turn",
  undoAll: "Undo, with the files that may not be the task's",
  stopFirst: "To revert or rewind, wait for the task or stop it.",
  commit: "Ask for a commit",
  onlyNames: (device: string) =>
    `The diffs are on ${device}, and come when it is in reach. These are the names on record.`,
  /** These go to the agent. */
  commitRequest: "Commit this task's changes, and nothing else, with a clear message. Do not push.",
  commentsLead: "My comments on your changes:",
  removedLine: "removed line",
};

const ko: typeof en = {
  files: (count) => `파일 ${count}개`,
  filter: "이름으로 거르기",
  toActions: "마무리…",
  how: { added: "추가", deleted: "삭제", modified: "변경" },
  hint: "줄을 누르면 의견을 남길 수 있습니다.",
  commentOn: (place) => `${place}에 의견 남기기`,
  keepComment: "완료",
  sendComments: (count) => `의견 ${count}개 보내기`,
  revertFile: "이 파일 되돌리기",
  revertFileSince: "이 파일을 이 턴 이전으로 되돌리기",
  undoAll: "작업이 바꾼 것이 아닐 수 있는 파일까지 되돌리기",
  stopFirst: "되돌리려면 작업이 끝나기를 기다리거나 중지하세요.",
  commit: "커밋 요청하기",
  onlyNames: (device) => `변경 내용은 ${device}에 있어 연결되면 표시됩니다. 아래는 기록된 파일 이름입니다.`,
  commitRequest: "이 작업의 변경 사항만 명확한 메시지로 커밋해 주세요. 푸시는 하지 마세요.",
  commentsLead: "변경 사항에 대한 제 의견입니다:",
  removedLine: "삭제된 줄",
};

const zh: typeof en = {
  files: (count) => `${count} 个文件`,
  filter: "按名称筛选",
  toActions: "收尾…",
  how: { added: "新增", deleted: "删除", modified: "修改" },
  hint: "点按某一行即可评论。",
  commentOn: (place) => `评论 ${place}`,
  keepComment: "完成",
  sendComments: (count) => `发送 ${count} 条评论`,
  revertFile: "还原此文件",
  revertFileSince: "把此文件还原到这一轮之前",
  undoAll: "撤销，包括可能不是此任务改动的文件",
  stopFirst: "要还原或回退，请等任务结束或先停止它。",
  commit: "请求提交",
  onlyNames: (device) => `差异在 ${device} 上，连上后就会显示。以下是记录中的文件名。`,
  commitRequest: "请只提交此任务的改动，并写清楚提交说明。不要推送。",
  commentsLead: "我对这些改动的意见：",
  removedLine: "已删除的行",
};

export const CHANGES_WORDING = { en, ko, zh };
export const words = CHANGES_WORDING[language];
