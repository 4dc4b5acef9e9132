/** What the keys do, for the help. */
import type { Language } from "../../src/task/records";

// biome-ignore format: a table
export const KEYS: Record<string, Record<Language, string>> = {
  "Enter": { en: "send", ko: "보내기", zh: "发送" },
  "Shift+Enter": { en: "new line (Ctrl+J)", ko: "줄 바꿈 (Ctrl+J)", zh: "换行 (Ctrl+J)" },
  "/": { en: "commands", ko: "명령", zh: "命令" },
  "@": { en: "mention a file", ko: "파일 언급", zh: "提及文件" },
  "!": { en: "run a command", ko: "셸 명령 실행", zh: "运行命令" },
  "↑ ↓ Ctrl+P N": { en: "earlier lines", ko: "이전 입력", zh: "之前的输入" },
  "Ctrl+R": { en: "search earlier lines", ko: "이전 입력 검색", zh: "搜索之前的输入" },
  "Ctrl+G": { en: "write in $EDITOR", ko: "$EDITOR에서 쓰기", zh: "在 $EDITOR 中编写" },
  "Ctrl+V": { en: "paste a picture", ko: "그림 붙여넣기", zh: "粘贴图片" },
  "Ctrl+S": { en: "attach the screen", ko: "화면 첨부", zh: "附上屏幕" },
  "Alt+← → B F": { en: "move by word", ko: "단어 단위 이동", zh: "按词移动" },
  "Ctrl+A E": { en: "start, end of line", ko: "줄의 처음, 끝", zh: "行首、行尾" },
  "Ctrl+W U K": { en: "cut word, to start, end", ko: "단어, 앞, 뒤 잘라내기", zh: "剪切词、到行首、到行尾" },
  "Ctrl+Y _": { en: "put back, undo", ko: "붙여넣기, 실행 취소", zh: "放回、撤销" },
  "Esc": { en: "interrupt and send; back", ko: "끼어들어 보내기, 뒤로", zh: "中断并发送；返回" },
  "Shift+Tab": { en: "change mode", ko: "모드 바꾸기", zh: "切换模式" },
  "←": { en: "task list", ko: "작업 목록", zh: "任务列表" },
  "1-4 Tab Enter": { en: "decide an ask", ko: "요청에 답하기", zh: "决定请求" },
  "Alt+N": { en: "next open ask", ko: "다음 요청", zh: "下一个请求" },
  "Ctrl+T": { en: "put a card aside", ko: "카드 잠시 치우기", zh: "暂时收起卡片" },
  "PgUp PgDn": { en: "scroll (wheel, Shift+↑)", ko: "스크롤 (휠, Shift+↑)", zh: "滚动 (滚轮、Shift+↑)" },
  "Ctrl+Home End": { en: "top, bottom", ko: "맨 위, 맨 아래", zh: "顶部、底部" },
  "Ctrl+F": { en: "search", ko: "검색", zh: "搜索" },
  "Ctrl+O": { en: "unfold (or click one)", ko: "펼치기 (또는 클릭)", zh: "展开 (或点击)" },
  "Shift+drag": { en: "select text (/mouse)", ko: "글자 선택 (/mouse)", zh: "选择文字 (/mouse)" },
  "Ctrl+X": { en: "stop the task", ko: "작업 중지", zh: "停止任务" },
  "Ctrl+Z L": { en: "suspend, redraw", ko: "일시 중단, 다시 그리기", zh: "挂起、重绘" },
  "Ctrl+C": { en: "clear, then close", ko: "지우기, 그다음 닫기", zh: "清空，再按则关闭" },
};
