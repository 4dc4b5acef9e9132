/** The worker in which the search tool's pattern runs. */
import { scan } from "../../agent/files/scan";

self.onmessage = ({ data }: MessageEvent<Parameters<typeof scan>>) => self.postMessage(scan(...data));
