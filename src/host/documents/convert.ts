/**
 * PDFs and web pages as text. Their parsers run in a helper process, which has none of the daemon's keys, can be
 * killed in the middle of a slow document, and gives its memory back.
 */
import { Refusal } from "../../../sync/refusal";
import { commandFor, withCpuLimit } from "../os/helper-process";

const MAX_SECONDS = 60;

type Job = [format: "pdf", first: number, most: number] | [format: "html", url: string];

async function convert(job: Job, input: Uint8Array, stop: AbortSignal): Promise<string> {
  const deadline = AbortSignal.timeout(MAX_SECONDS * 1000);
  const child = Bun.spawn(withCpuLimit([...commandFor("converter"), JSON.stringify(job)], 2 * MAX_SECONDS), {
    cwd: "/",
    env: {},
    stdio: [input, "pipe", "ignore"],
    signal: AbortSignal.any([stop, deadline]),
    killSignal: "SIGKILL",
  });
  const [text, status] = await Promise.all([new Response(child.stdout).text(), child.exited]);
  stop.throwIfAborted();
  if (status === 0) return text;
  throw new Refusal(deadline.aborted ? `Converting it took over ${MAX_SECONDS} s.` : text || "It cannot be converted.");
}

/** From page `first`, as many pages as make one answer, and at most `most`. */
export const pdfText = (bytes: Uint8Array, first: number, most: number, signal: AbortSignal): Promise<string> =>
  convert(["pdf", first, most], bytes, signal);

export const htmlText = (html: string, url: string, signal: AbortSignal): Promise<string> =>
  convert(["html", url], Buffer.from(html), signal);

/** The helper's side. */
export async function serveConversion(): Promise<void> {
  const job: Job = JSON.parse(process.argv.at(-1) ?? "");
  try {
    const text =
      job[0] === "pdf"
        ? await (await import("./pdf")).pagesOf(await Bun.stdin.bytes(), job[1], job[2])
        : (await import("./html")).markdownOf(await Bun.stdin.text(), job[1]);
    await Bun.write(Bun.stdout, text);
  } catch (error) {
    if (error instanceof Refusal) await Bun.write(Bun.stdout, error.message);
    process.exitCode = 1;
  }
}
