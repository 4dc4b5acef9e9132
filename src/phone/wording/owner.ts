/** The labels of the owner panel and the file picker, in all three languages. */

const en = {
  runsHere: "This task and its changes are on this phone.",
  handBack: (device: string) => `Hand back to ${device}`,
  whenReachable: (device: string) => `${device} is out of reach. The task can go as soon as it is back.`,
  goesBack: (device: string) => `It goes back as soon as ${device} is in reach, while this page is open.`,
  keepHere: "Keep it here",
  userAction: {
    photo: "The agent waits for a photo",
    share: "The agent has a file for you",
    location: "Finding this phone's position",
  },
  choosePhoto: "Take or pick a photo",
  share: "Share…",
  saveFile: "Save the file",
  shareRefused: (why: string) =>
    `The browser refused to share it (${why}). Allow that and try again, or save the file.`,
  goOnWithout: "Go on without it",
  chosen: (count: number, of: number, size: string) => `${count} of ${of} files, ${size}`,
  up: "Up one folder",
  fetch: "Fetch",
};

const ko: typeof en = {
  runsHere: "이 작업과 변경 사항은 이 휴대폰에 있습니다.",
  handBack: (device) => `${device}(으)로 돌려주기`,
  whenReachable: (device) => `${device}에 연결할 수 없습니다. 다시 연결되는 대로 보낼 수 있습니다.`,
  goesBack: (device) => `이 페이지가 열려 있으면 ${device}에 연결되는 대로 돌아갑니다.`,
  keepHere: "여기에 두기",
  userAction: {
    photo: "에이전트가 사진을 기다립니다",
    share: "에이전트가 파일을 준비했습니다",
    location: "휴대폰의 위치를 찾는 중",
  },
  choosePhoto: "사진 찍기 또는 고르기",
  share: "공유…",
  saveFile: "파일 저장",
  shareRefused: (why) => `브라우저가 공유를 거부했습니다(${why}). 허용한 뒤 다시 시도하거나 파일을 저장하세요.`,
  goOnWithout: "없이 계속하기",
  chosen: (count, of, size) => `파일 ${of}개 중 ${count}개, ${size}`,
  up: "상위 폴더",
  fetch: "가져오기",
};

const zh: typeof en = {
  runsHere: "此任务及其改动在这部手机上。",
  handBack: (device) => `交还给 ${device}`,
  whenReachable: (device) => `联系不上 ${device}。它一恢复，任务就可以交还。`,
  goesBack: (device) => `只要此页面开着，一连上 ${device} 就会交还。`,
  keepHere: "留在这里",
  userAction: { photo: "智能体在等一张照片", share: "智能体有一个文件给你", location: "正在获取手机的位置" },
  choosePhoto: "拍摄或选择照片",
  share: "分享…",
  saveFile: "保存文件",
  shareRefused: (why) => `浏览器拒绝了分享（${why}）。允许后再试，或保存文件。`,
  goOnWithout: "不用它，继续",
  chosen: (count, of, size) => `${of} 个文件中的 ${count} 个，${size}`,
  up: "上一级文件夹",
  fetch: "获取",
};

export const OWNER_LABELS = { en, ko, zh };
