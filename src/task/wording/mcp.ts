/** What a user reads when an MCP server asks them something. The answers `skip` and `decline` are the same in all. */
import type { Language } from "../records";

const en = {
  asks: (server: string) => `The MCP server ${server} has a question`,
  open: (url: string) => `Open this address in your browser, and answer y when you have finished there:\n${url}`,
  unfit: "That answer does not fit.",
  skip: "Answer skip to leave this out.",
  usual: (value: string) => `Answer skip for ${value}.`,
  decline: "Answer decline to send nothing.",
};

export type McpWording = typeof en;

export const MCP_WORDING: Record<Language, McpWording> = {
  en,
  ko: {
    asks: (server) => `MCP 서버 ${server}의 질문`,
    open: (url) => `브라우저에서 이 주소를 열고, 끝나면 y라고 답하세요:\n${url}`,
    unfit: "맞지 않는 답입니다.",
    skip: "비워 두려면 skip이라고 답하세요.",
    usual: (value) => `기본값(${value})을 쓰려면 skip이라고 답하세요.`,
    decline: "아무것도 보내지 않으려면 decline이라고 답하세요.",
  },
  zh: {
    asks: (server) => `MCP 服务器 ${server} 有一个问题`,
    open: (url) => `请在浏览器中打开此地址，完成后回答 y：\n${url}`,
    unfit: "这个回答不符合要求。",
    skip: "回答 skip 可留空。",
    usual: (value) => `回答 skip 可使用默认值 ${value}。`,
    decline: "回答 decline 则不发送任何内容。",
  },
};
