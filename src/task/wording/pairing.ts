/** What is said beside a pairing link. */
import type { Language } from "../records";

const en = {
  use: "Scan or open it on a phone, or give it to baton join. It works once, for 5 minutes.",
  proxy: (url: string, to: string) => `Your proxy must forward ${url}, with WebSockets, to ${to}.`,
  passedOver: (why: string) => `Tailscale was not used. ${why}`,
  exposed:
    "This route is plain HTTP: anyone who can alter traffic on this network can replace the page and steer as the phone.",
};

export const PAIRING_WORDING: Record<Language, typeof en> = {
  en,
  ko: {
    use: "휴대폰으로 스캔하거나 열거나, baton join에 넣으세요. 5분 동안 한 번만 쓸 수 있습니다.",
    proxy: (url, to) => `프록시가 ${url}을(를) WebSocket을 포함해 ${to}(으)로 전달해야 합니다.`,
    passedOver: (why) => `Tailscale은 쓰지 않았습니다. ${why}`,
    exposed:
      "이 경로는 암호화되지 않은 HTTP입니다. 이 네트워크의 트래픽을 바꿀 수 있는 사람은 페이지를 바꿔치기해 휴대폰인 것처럼 조종할 수 있습니다.",
  },
  zh: {
    use: "用手机扫描或打开，或交给 baton join。5 分钟内有效，只能使用一次。",
    proxy: (url, to) => `你的代理必须把 ${url}（包括 WebSocket）转发到 ${to}。`,
    passedOver: (why) => `未使用 Tailscale。${why}`,
    exposed: "此路径是明文 HTTP：能篡改此网络流量的人可以替换页面，并冒充手机操控任务。",
  },
};
