/** The worker in which the search tool's pattern runs. */
import { scan } from "../../agent/files/regex-match";

self.onmessage = ({ data }: MessageEvent<Parameters<typeof scan>>) => self.postMessage(scan(...data));
