/** What any view may say of a task that goes to a phone, or has been on one. */

const en = {
  allFiles: (count: number) =>
    `${count === 1 ? "Its one file comes" : `All ${count} files come`} along, but no secret or ignored ones.`,
  someFiles: (count: number, of: number, device: string) =>
    `${count} of ${of} files come along. Others are fetched while ${device} is in reach.`,
  goesOnWith: (model: string) => `It goes on with this phone's model, ${model}`,
  lacks: "A phone has no shell, desktop, local MCP servers or outside agents.",
  noApprovals: (device: string) => `Nothing approved on ${device} counts here.`,
  noModel: "The phone has no model. Enter one, with its API key, in the phone's Settings.",
  insecure:
    "The phone's page came over plain HTTP, where others could replace it, so it holds no API key and runs no task. " +
    "For HTTPS, use Tailscale, “baton serve” or your own proxy on the computer, then pair again.",
  partialCopy:
    "The copy came from a phone. Git's history, and files that neither it nor this device had, may be missing.",
  impact: {
    "phone:photo": "You choose the photo. It is sent to the model and kept with the task.",
    "phone:share": "You choose the app that gets the file, or save it.",
    "phone:location": "The position is sent to the model and kept with the task.",
  },
};

const ko: typeof en = {
  allFiles: (count) => `비밀 파일과 무시된 파일을 뺀 파일 ${count}개가 모두 함께 옵니다.`,
  someFiles: (count, of, device) =>
    `파일 ${of}개 중 ${count}개가 함께 옵니다. 나머지는 ${device}에 연결된 동안 가져옵니다.`,
  goesOnWith: (model) => `이 휴대폰의 모델 ${model}(으)로 계속합니다`,
  lacks: "휴대폰에는 셸, 데스크톱, 로컬 MCP 서버, 외부 에이전트가 없습니다.",
  noApprovals: (device) => `${device}에서 승인한 것은 여기서 유효하지 않습니다.`,
  noModel: "휴대폰에 모델이 없습니다. 휴대폰의 설정에서 모델과 API 키를 입력하세요.",
  insecure:
    "휴대폰의 페이지가 일반 HTTP로 열려 다른 사람이 바꿔치기할 수 있으므로, API 키를 보관하지 않고 작업도 실행하지 않습니다. " +
    "HTTPS를 쓰려면 컴퓨터에서 Tailscale, “baton serve” 또는 직접 운영하는 프록시를 설정한 뒤 다시 페어링하세요.",
  partialCopy: "이 사본은 휴대폰에서 왔습니다. git 기록과, 휴대폰에도 이 기기에도 없던 파일은 빠져 있을 수 있습니다.",
  impact: {
    "phone:photo": "사진은 직접 고릅니다. 사진은 모델에 전송되고 작업과 함께 보관됩니다.",
    "phone:share": "파일을 받을 앱을 직접 고르거나 파일을 저장합니다.",
    "phone:location": "위치가 모델에 전송되고 작업과 함께 보관됩니다.",
  },
};

const zh: typeof en = {
  allFiles: (count) => `全部 ${count} 个文件都会带上，机密文件和被忽略的文件除外。`,
  someFiles: (count, of, device) => `${of} 个文件中会带上 ${count} 个。其余的在能连上 ${device} 时获取。`,
  goesOnWith: (model) => `将使用这部手机的模型 ${model} 继续`,
  lacks: "手机没有 shell、桌面、本地 MCP 服务器和外部智能体。",
  noApprovals: (device) => `在 ${device} 上批准的内容在这里一律无效。`,
  noModel: "手机上没有模型。请在手机的设置中填写模型及其 API 密钥。",
  insecure:
    "手机的页面通过普通 HTTP 打开，可能被他人替换，因此不保存 API 密钥，也不运行任务。" +
    "要使用 HTTPS，请在电脑上使用 Tailscale、“baton serve”或你自己的代理，然后重新配对。",
  partialCopy: "这份副本来自手机。git 历史，以及手机和本设备都没有的文件，可能缺失。",
  impact: {
    "phone:photo": "照片由你选择。它会发送给模型，并随任务保存。",
    "phone:share": "由你选择接收文件的应用，或保存文件。",
    "phone:location": "位置会发送给模型，并随任务保存。",
  },
};

export const PHONE_WORDING = { en, ko, zh };
