/** What is said beside a pairing link, and after a revocation. */
import type { Language } from "../records";

const en = {
  use: "Scan or open it on a phone, or give it to baton join. It works once, for 5 minutes.",
  proxy: (url: string, to: string) => `Your proxy must forward ${url}, with WebSockets, to ${to}.`,
  reaches: (computers: string) => `The new device will reach: ${computers}.`,
  server: (name: string) => `${name} serves the phone's page, and so could act as the phone.`,
  serverAway: (name: string) =>
    `${name} serves the phone's page and is out of reach. A phone that opens this link becomes a second device.`,
  ungrouped: (names: string) => `Paired with this computer alone: ${names}. To add them to the group: baton group`,
  revocation: {
    revoked: (name: string) => `Revoked ${name}. It keeps what it has already received.`,
    done: (name: string) => `${name} has cut it off too.`,
    stranger: (name: string) => `${name} had not let that key in, and now never will.`,
    later: (name: string) => `${name} has not confirmed: it is out of reach, and lets that device in until it hears.`,
    ignored: (name: string) =>
      `${name} takes no revocations from this device, which is not an admin there. Revoke it there too.`,
    namesake: (name: string, id: string, on: string) =>
      `Another device named ${name} (${id}) is still let in on ${on}. If that is the same one: baton revoke ${id}`,
    admitted: (names: string) => `It had admitted ${names}, which stay in the group.`,
    exposed: (phone: string) =>
      `It served the phone's page, so it can still act as ${phone}. Revoke that too, and pair it at another address.`,
    leased: (name: string, owner: string, task: string) =>
      `${name} has not heard that it is no longer the standby, and may go on with task ${task}, so ${owner} waits. To go on, run on ${owner}: baton takeover ${task}`,
  },
  passedOver: (why: string) => `Tailscale was not used. ${why}`,
  exposed:
    "This route is plain HTTP: anyone who can alter traffic on this network can replace the page and steer as the phone.",
};

export const PAIRING_WORDING: Record<Language, typeof en> = {
  en,
  ko: {
    use: "휴대폰으로 스캔하거나 열거나, baton join에 넣으세요. 5분 동안 한 번만 쓸 수 있습니다.",
    proxy: (url, to) => `프록시가 ${url}을(를) WebSocket을 포함해 ${to}(으)로 전달해야 합니다.`,
    reaches: (computers) => `새 기기가 접근할 컴퓨터: ${computers}.`,
    server: (name) => `${name}이(가) 휴대폰 페이지를 제공하므로 휴대폰인 것처럼 행동할 수 있습니다.`,
    serverAway: (name) =>
      `휴대폰 페이지를 제공하는 ${name}에 연결할 수 없습니다. 이 링크를 여는 휴대폰은 별도의 기기가 됩니다.`,
    ungrouped: (names) => `이 컴퓨터와만 페어링됨: ${names}. 그룹에 넣으려면: baton group`,
    revocation: {
      revoked: (name) => `${name}을(를) 차단했습니다. 이미 받은 내용은 그 기기에 남습니다.`,
      done: (name) => `${name}도 차단했습니다.`,
      stranger: (name) => `${name}은(는) 그 키를 받아들인 적이 없으며 앞으로도 받지 않습니다.`,
      later: (name) => `${name}은(는) 연결되지 않아 확인하지 못했습니다. 소식을 들을 때까지는 그 기기를 받아들입니다.`,
      ignored: (name) => `이 기기는 ${name}의 관리자가 아니어서 차단이 적용되지 않습니다. 거기서도 차단하세요.`,
      namesake: (name, id, on) =>
        `이름이 ${name}인 다른 기기(${id})가 아직 ${on}에 허용되어 있습니다. 같은 기기라면: baton revoke ${id}`,
      admitted: (names) => `그 기기가 들인 ${names}은(는) 그룹에 남습니다.`,
      exposed: (phone) =>
        `그 기기가 휴대폰 페이지를 제공했으므로 여전히 ${phone}인 것처럼 행동할 수 있습니다. 그 휴대폰도 차단하고 다른 주소에서 페어링하세요.`,
      leased: (name, owner, task) =>
        `${name}은(는) 더 이상 대기 기기가 아님을 듣지 못해 작업 ${task}을(를) 이어갈 수 있으므로 ${owner}에서는 기다립니다. 계속하려면 ${owner}에서 실행하세요: baton takeover ${task}`,
    },
    passedOver: (why) => `Tailscale은 쓰지 않았습니다. ${why}`,
    exposed:
      "이 경로는 암호화되지 않은 HTTP입니다. 이 네트워크의 트래픽을 바꿀 수 있는 사람은 페이지를 바꿔치기해 휴대폰인 것처럼 조종할 수 있습니다.",
  },
  zh: {
    use: "用手机扫描或打开，或交给 baton join。5 分钟内有效，只能使用一次。",
    proxy: (url, to) => `你的代理必须把 ${url}（包括 WebSocket）转发到 ${to}。`,
    reaches: (computers) => `新设备将能访问：${computers}。`,
    server: (name) => `${name} 提供手机页面，因此可以冒充手机。`,
    serverAway: (name) => `提供手机页面的 ${name} 无法连接。打开此链接的手机会成为另一台设备。`,
    ungrouped: (names) => `只与这台电脑配对：${names}。要把它们加入群组：baton group`,
    revocation: {
      revoked: (name) => `已吊销 ${name}。它会保留已收到的内容。`,
      done: (name) => `${name} 也已切断它。`,
      stranger: (name) => `${name} 从未接受过该密钥，今后也不会。`,
      later: (name) => `${name} 尚未确认：它无法连接，在收到消息前仍会接受那台设备。`,
      ignored: (name) => `本设备不是 ${name} 的管理员，吊销在那里无效。请在那里也吊销。`,
      namesake: (name, id, on) => `另一台名为 ${name} 的设备（${id}）仍被 ${on} 接受。如果是同一台：baton revoke ${id}`,
      admitted: (names) => `它此前加入的 ${names} 仍留在群组中。`,
      exposed: (phone) => `它曾提供手机页面，因此仍可冒充 ${phone}。请一并吊销该手机，并在另一个地址重新配对。`,
      leased: (name, owner, task) =>
        `${name} 还不知道自己已不是备用电脑，可能会继续任务 ${task}，所以 ${owner} 在等待。要继续，请在 ${owner} 上运行：baton takeover ${task}`,
    },
    passedOver: (why) => `未使用 Tailscale。${why}`,
    exposed: "此路径是明文 HTTP：能篡改此网络流量的人可以替换页面，并冒充手机操控任务。",
  },
};
