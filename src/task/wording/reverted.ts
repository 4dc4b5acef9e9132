/** What cards and timelines say about undo. The rest is in ./files, which the phone's page loads only on demand. */
import type { Language } from "../records";

const en = {
  kept: (path: string, reason: string) => `Kept: ${path} (${reason})`,
  lost: (path: string, reason: string) => `Cannot be restored: ${path} (${reason})`,
  undone: (device: string, files: string) => `Undone from ${device}: ${files}`,
  restored: (device: string, files: string) => `Brought back from ${device}: ${files}`,
  rewound: (device: string, turn: string, what: string) => `Rewound from ${device} to before "${turn}": ${what}`,
  applied: (device: string, folder: string, files: string) => `Applied from ${device} to ${folder}: ${files}`,
  unapplied: (files: string) => `Not applied, because both sides changed: ${files}`,
  conversation: "the conversation",
  noFile: "no files",
  unheld: (paths: string) => `No: baton can keep no copy of ${paths}.`,
  uncovered: (paths: string) => `Only in part. baton has no copy of ${paths}.`,
  namedOnly: "Only the files that the command names. The folder has too many files for baton to copy.",
  changes: "Changes",
  eachFile: "Choose for each file",
};

const ko: typeof en = {
  kept: (path, reason) => `그대로 둠: ${path} (${reason})`,
  lost: (path, reason) => `복원할 수 없음: ${path} (${reason})`,
  undone: (device, files) => `${device}에서 되돌림: ${files}`,
  restored: (device, files) => `${device}에서 되살림: ${files}`,
  rewound: (device, turn, what) => `${device}에서 "${turn}" 이전으로 되감음: ${what}`,
  applied: (device, folder, files) => `${device}에서 ${folder}에 적용: ${files}`,
  unapplied: (files) => `양쪽에서 바꿔 적용하지 않음: ${files}`,
  conversation: "대화",
  noFile: "파일 없음",
  unheld: (paths) => `아니요. baton은 ${paths}의 사본을 둘 수 없습니다.`,
  uncovered: (paths) => `일부만 가능합니다. ${paths}의 사본이 없습니다.`,
  namedOnly: "명령에 적힌 파일만 가능합니다. 폴더에 파일이 너무 많아 baton이 복사할 수 없습니다.",
  changes: "변경",
  eachFile: "파일마다 고르기",
};

const zh: typeof en = {
  kept: (path, reason) => `已保留：${path}（${reason}）`,
  lost: (path, reason) => `无法恢复：${path}（${reason}）`,
  undone: (device, files) => `已从 ${device} 撤销：${files}`,
  restored: (device, files) => `已从 ${device} 找回：${files}`,
  rewound: (device, turn, what) => `已从 ${device} 回退到“${turn}”之前：${what}`,
  applied: (device, folder, files) => `已从 ${device} 应用到 ${folder}：${files}`,
  unapplied: (files) => `未应用，因为双方都更改了：${files}`,
  conversation: "对话",
  noFile: "无文件",
  unheld: (paths) => `不能。baton 无法保留 ${paths} 的副本。`,
  uncovered: (paths) => `只能部分撤销。${paths} 没有副本。`,
  namedOnly: "仅限命令中提到的文件。文件夹中的文件太多，baton 无法复制。",
  changes: "更改",
  eachFile: "逐个文件选择",
};

export const REVERTED_WORDING: Record<Language, typeof en> = { en, ko, zh };
