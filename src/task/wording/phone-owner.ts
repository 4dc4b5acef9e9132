/** What a phone writes into the records of a task that it owns, or declines to. */

const en = {
  noKey: (model: string) => `The phone has no API key for ${model}. Enter one in its Settings.`,
  noAddress: (model: string) =>
    `The phone has no address for ${model}. In its Settings, enter a Base URL that starts with https:// or http://.`,
  crossOrigin: (origin: string) =>
    `Check the Base URL in the phone's Settings. The server must allow calls from ${origin} (CORS), and a page on HTTPS can only call HTTPS.`,
  noRoom: (megabytes: number) =>
    `The phone lacks the storage for the files, which need ${megabytes} MB. Free some space, or pick fewer.`,
  mayEvict: "The browser did not promise to keep the phone's storage. Adding the app to the home screen helps.",
  unmerged: (files: string) =>
    `  ${files}: also changed on the phone, before a takeover. A phone can keep or take, but not merge.`,
  filesGone:
    "The task's files are gone from the phone's storage. Close the page, and take the task over on a computer.",
  lenderAway: (device: string) =>
    `Git's history, or files that the phone never held, are on ${device}, which is out of its reach. Bring ${device} online.`,
  lenderChanged: (file: string, device: string) =>
    `The phone never held ${file}, and it has since changed on ${device}. Hand the task back to its folder there first.`,
  handBack: (device: string) =>
    `Hand the task back to ${device} and it goes on there, or answer with what to do instead.`,
  awaitsUser: (device: string) => `Waiting for the user on ${device}.`,
  noPicture: (file: string) => `${file} is no picture that this browser can read. Choose another.`,
  position: "latitude, longitude and accuracy",
  locationRefused:
    "The browser refused the permission for location. Allow it in this site's settings, and the step goes on.",
};

const ko: typeof en = {
  noKey: (model) => `휴대폰에 ${model}의 API 키가 없습니다. 설정에서 입력하세요.`,
  noAddress: (model) =>
    `휴대폰에 ${model}의 주소가 없습니다. 설정에서 https:// 또는 http://로 시작하는 기본 URL을 입력하세요.`,
  crossOrigin: (origin) =>
    `휴대폰 설정의 기본 URL을 확인하세요. 서버가 ${origin}의 호출을 허용해야 하며(CORS), HTTPS 페이지는 HTTPS만 호출할 수 있습니다.`,
  noRoom: (megabytes) =>
    `휴대폰의 저장 공간이 부족합니다. 파일에 ${megabytes} MB가 필요합니다. 공간을 비우거나 더 적게 고르세요.`,
  mayEvict: "브라우저가 휴대폰의 저장 공간 유지를 보장하지 않았습니다. 앱을 홈 화면에 추가하면 도움이 됩니다.",
  unmerged: (files) =>
    `  ${files}: 강제 인수 전에 휴대폰에서도 바뀌었습니다. 휴대폰에서는 keep과 take만 되고 병합은 안 됩니다.`,
  filesGone: "작업의 파일이 휴대폰의 저장 공간에서 사라졌습니다. 페이지를 닫고 컴퓨터에서 작업을 강제 인수하세요.",
  lenderAway: (device) =>
    `git 기록이나 휴대폰에 없던 파일이 ${device}에 있는데 연결할 수 없습니다. ${device}을(를) 켜세요.`,
  lenderChanged: (file, device) =>
    `${file}은(는) 휴대폰에 없었고 그사이 ${device}에서 바뀌었습니다. 먼저 그곳의 폴더로 작업을 돌려주세요.`,
  handBack: (device) => `작업을 ${device}(으)로 돌려주면 그곳에서 이어집니다. 아니면 대신 할 일을 답해 주세요.`,
  awaitsUser: (device) => `${device}에서 사용자를 기다립니다.`,
  noPicture: (file) => `${file}은(는) 이 브라우저가 읽을 수 있는 사진이 아닙니다. 다른 것을 고르세요.`,
  position: "위도, 경도, 정확도",
  locationRefused: "브라우저가 위치 권한을 거부했습니다. 이 사이트의 설정에서 허용하면 단계가 이어집니다.",
};

const zh: typeof en = {
  noKey: (model) => `手机上没有 ${model} 的 API 密钥。请在设置中填写。`,
  noAddress: (model) => `手机上没有 ${model} 的地址。请在设置中填写以 https:// 或 http:// 开头的基础 URL。`,
  crossOrigin: (origin) =>
    `请检查手机设置中的基础 URL。服务器必须允许来自 ${origin} 的调用（CORS），且 HTTPS 页面只能调用 HTTPS。`,
  noRoom: (megabytes) => `手机的存储空间不足，这些文件需要 ${megabytes} MB。请腾出空间，或少选一些。`,
  mayEvict: "浏览器没有承诺保留手机上的存储。把应用添加到主屏幕会有帮助。",
  unmerged: (files) => `  ${files}：接管之前在手机上也改过。手机只能 keep 或 take，不能合并。`,
  filesGone: "任务的文件已不在手机的存储中。请关闭页面，并在电脑上接管任务。",
  lenderAway: (device) => `git 历史或手机从未持有的文件在 ${device} 上，而手机连不上它。请让 ${device} 上线。`,
  lenderChanged: (file, device) => `手机从未持有 ${file}，而它此后在 ${device} 上变了。请先把任务交还到那里的文件夹。`,
  handBack: (device) => `把任务交还给 ${device}，它会在那里继续；或者回答该改做什么。`,
  awaitsUser: (device) => `正在等待 ${device} 上的用户。`,
  noPicture: (file) => `${file} 不是此浏览器能读取的图片。请另选一张。`,
  position: "纬度、经度和精度",
  locationRefused: "浏览器拒绝了位置权限。在此网站的设置中允许后，这一步就会继续。",
};

export const PHONE_OWNER_WORDING = { en, ko, zh };
