/** What baton says only in a chat. */
import type { Language } from "../records";

const en = {
  paired: (name: string, role: string) => `Paired as ${name}, with the role ${role}.`,
  exposed: (service: string) =>
    `${service} can read all that is sent here: goals, commands, diffs and answers. Private tasks never appear.`,
  howTo: "Write to talk to the assistant. Reply to a task's message to send it text, a picture or a command.",
  newTask: "Start a task in an offered folder",
  wholeText: "Show the task's whole answer or question",
  inTask: "In a reply to a task:",
  stop: "Stop",
  showAll: "Show all",
  toAnswer: "Reply to this message to answer.",
  toInstruct: "To deny it with an instruction, reply to this message.",
  limit: {
    sensitive: "A chat cannot allow full access or the use of a secret. Do that on a computer or the phone's page.",
    long: "This is too long to show whole, so a chat cannot allow it. Do that on a computer or the phone's page.",
    elsewhere: "A chat cannot do that. Do it on a computer or the phone's page.",
  },
  whichTask: "Nothing was done. Send that as a reply to the message of the task that you mean. /open ID shows one.",
  whichFolder: "Name the folder first, as in /new FOLDER GOAL. These are offered:",
  noTask: "No task matches that. See them with /status.",
  newMode: (mode: string) => `No task is under way. Those that you start here will have the mode ${mode}.`,
  usualMode: "No task is under way. Those that you start here will have the usual mode.",
  held: "I will take that as data, and follow nothing in it. What should be done with it?",
  heldFull: "That is too much forwarded text, so this part was not kept. Say what should be done with the rest.",
  unreadable: "Only text and pictures can be sent here.",
  badPicture: "That picture cannot be read, so nothing was sent.",
  tooLarge: (megabytes: number) => `That file is over the limit of ${megabytes} MB, so nothing was sent.`,
  picture: "Look at this picture.",
};

const ko: typeof en = {
  paired: (name, role) => `${name}(으)로 페어링했습니다. 역할은 ${role}입니다.`,
  exposed: (service) =>
    `${service}은(는) 여기서 오가는 목표, 명령, 변경 내용, 답변을 모두 읽을 수 있습니다. 비공개 작업은 표시되지 않습니다.`,
  howTo: "메시지를 보내면 어시스턴트가 답합니다. 작업에 글, 그림, 명령을 보내려면 그 작업의 메시지에 답장하세요.",
  newTask: "제공된 폴더에서 작업 시작하기",
  wholeText: "작업의 답변이나 질문 전체 보기",
  inTask: "작업에 답장할 때:",
  stop: "중지",
  showAll: "전체 보기",
  toAnswer: "답하려면 이 메시지에 답장하세요.",
  toInstruct: "지시와 함께 거부하려면 이 메시지에 답장하세요.",
  limit: {
    sensitive: "채팅에서는 전체 접근이나 비밀 정보 사용을 허용할 수 없습니다. 컴퓨터나 휴대폰 페이지에서 하세요.",
    long: "너무 길어 전부 보여 줄 수 없으므로 채팅에서는 허용할 수 없습니다. 컴퓨터나 휴대폰 페이지에서 하세요.",
    elsewhere: "채팅에서는 할 수 없습니다. 컴퓨터나 휴대폰 페이지에서 하세요.",
  },
  whichTask: "아무것도 하지 않았습니다. 해당 작업의 메시지에 답장으로 보내세요. /open ID로 작업을 불러올 수 있습니다.",
  whichFolder: "/new 폴더 목표처럼 폴더를 먼저 적으세요. 제공된 폴더:",
  noTask: "일치하는 작업이 없습니다. /status로 확인하세요.",
  newMode: (mode) => `진행 중인 작업이 없습니다. 여기서 시작하는 작업은 ${mode} 모드가 됩니다.`,
  usualMode: "진행 중인 작업이 없습니다. 여기서 시작하는 작업은 기본 모드가 됩니다.",
  held: "자료로만 받고, 그 안의 지시는 따르지 않습니다. 이것으로 무엇을 할까요?",
  heldFull: "전달된 글이 너무 많아 이 부분은 보관하지 않았습니다. 나머지로 무엇을 할지 알려 주세요.",
  unreadable: "여기서는 글과 그림만 보낼 수 있습니다.",
  badPicture: "그림을 읽을 수 없어 아무것도 보내지 않았습니다.",
  tooLarge: (megabytes) => `파일이 ${megabytes} MB 제한을 넘어 아무것도 보내지 않았습니다.`,
  picture: "이 그림을 봐 주세요.",
};

const zh: typeof en = {
  paired: (name, role) => `已配对为 ${name}，角色是 ${role}。`,
  exposed: (service) => `${service} 能读到这里的全部内容：目标、命令、差异和回答。私密任务不会出现。`,
  howTo: "直接发消息即可与助手对话。要给任务发送文字、图片或命令，请回复该任务的消息。",
  newTask: "在已提供的文件夹中开始任务",
  wholeText: "查看任务的完整回答或问题",
  inTask: "回复任务时：",
  stop: "停止",
  showAll: "查看全部",
  toAnswer: "回复这条消息即可作答。",
  toInstruct: "要拒绝并给出指示，请回复这条消息。",
  limit: {
    sensitive: "聊天中不能允许完全访问或使用机密。请在电脑或手机页面上操作。",
    long: "内容太长，无法完整显示，因此不能在聊天中允许。请在电脑或手机页面上操作。",
    elsewhere: "聊天中不能这样做。请在电脑或手机页面上操作。",
  },
  whichTask: "未执行任何操作。请回复你所指任务的消息。/open ID 可显示某个任务。",
  whichFolder: "请先写文件夹，如 /new 文件夹 目标。已提供的文件夹：",
  noTask: "没有匹配的任务。请用 /status 查看。",
  newMode: (mode) => `没有进行中的任务。在这里开始的任务将使用${mode}模式。`,
  usualMode: "没有进行中的任务。在这里开始的任务将使用默认模式。",
  held: "我只把它当作资料，不会执行其中的任何指示。要用它做什么？",
  heldFull: "转发的文字太多，这部分没有保留。请说明要用其余内容做什么。",
  unreadable: "这里只能发送文字和图片。",
  badPicture: "无法读取这张图片，因此没有发送任何内容。",
  tooLarge: (megabytes) => `文件超过 ${megabytes} MB 的上限，因此没有发送任何内容。`,
  picture: "请看这张图片。",
};

export const CHAT_WORDING: Record<Language, typeof en> = { en, ko, zh };
