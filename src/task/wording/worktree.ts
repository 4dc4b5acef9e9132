/** What baton says about a task's own worktree. The phone's page loads this only on demand. */
import type { ConflictChoice, Language } from "../records";

const en = {
  name: "Worktree",
  own: "In a worktree of its own",
  rival: (task: string) => `Another task is working in this folder: ${task}`,
  offer: "Give the new task a worktree and a branch of its own?",
  fromCommit: "It starts from the last commit, and you apply its changes to the folder when it is done.",
  separate: "Use a worktree",
  share: "Share the folder",
  place: (branch: string, folder: string) => `On the branch ${branch}, apart from ${folder}`,
  withheld: (files: string) => `Secret files that were not copied: ${files}`,
  howToApply: (task: string) => `To merge its changes into that folder: baton apply ${task}`,
  whereToApply: "To merge its changes into that folder, open Changes above.",
  apply: "Apply to the project's folder",
  into: (folder: string) => `In ${folder}:`,
  nothing: "The folder already has all of the task's changes.",
  conflicts: "The folder and the task both changed these files:",
  settle: "Choose what they get",
  eachFile: "Choose for each file",
  choice: {
    keep: "Keep the folder's",
    take: "Take the task's",
    merge: "Merge, where no lines clash",
    markers: "Merge, with conflict markers",
  } satisfies Record<ConflictChoice, string>,
};

const ko: typeof en = {
  name: "워크트리",
  own: "전용 워크트리에서",
  rival: (task) => `이 폴더에서 다른 작업이 진행 중입니다: ${task}`,
  offer: "새 작업에 전용 워크트리와 브랜치를 줄까요?",
  fromCommit: "마지막 커밋에서 시작하며, 끝나면 변경 사항을 폴더에 적용할 수 있습니다.",
  separate: "워크트리 사용",
  share: "폴더 함께 쓰기",
  place: (branch, folder) => `${folder}와 분리된 ${branch} 브랜치`,
  withheld: (files) => `복사하지 않은 비밀 파일: ${files}`,
  howToApply: (task) => `변경 사항을 그 폴더에 병합하려면: baton apply ${task}`,
  whereToApply: "그 폴더에 병합하려면 위의 변경 사항을 여세요.",
  apply: "프로젝트 폴더에 적용",
  into: (folder) => `${folder}에서:`,
  nothing: "작업의 변경 사항이 이미 모두 폴더에 있습니다.",
  conflicts: "폴더와 작업이 모두 바꾼 파일:",
  settle: "처리 방법 선택",
  eachFile: "파일마다 선택",
  choice: {
    keep: "폴더의 것 유지",
    take: "작업의 것 사용",
    merge: "겹치는 줄이 없으면 병합",
    markers: "충돌 표시를 넣어 병합",
  },
};

const zh: typeof en = {
  name: "工作树",
  own: "使用独立的工作树",
  rival: (task) => `另一个任务正在此文件夹中工作：${task}`,
  offer: "要为新任务创建独立的工作树和分支吗？",
  fromCommit: "它从最近一次提交开始，完成后由你把更改应用到文件夹。",
  separate: "使用工作树",
  share: "共用文件夹",
  place: (branch, folder) => `位于分支 ${branch}，独立于 ${folder}`,
  withheld: (files) => `未复制的机密文件：${files}`,
  howToApply: (task) => `要把更改合并到该文件夹：baton apply ${task}`,
  whereToApply: "要合并到该文件夹，请打开上方的“改动”。",
  apply: "应用到项目文件夹",
  into: (folder) => `在 ${folder} 中：`,
  nothing: "文件夹已包含任务的全部更改。",
  conflicts: "文件夹和任务都更改了这些文件：",
  settle: "选择处理方式",
  eachFile: "逐个文件选择",
  choice: {
    keep: "保留文件夹的版本",
    take: "采用任务的版本",
    merge: "没有冲突行时合并",
    markers: "合并，并加上冲突标记",
  },
};

export const WORKTREE_WORDING: Record<Language, typeof en> = { en, ko, zh };
