/** Puts a server's form, or the page that it wants opened, to the user as the questions of the running step. */
import type { ElicitRequestParams, ElicitResult } from "@modelcontextprotocol/client";
import type { StepContext } from "../../agent/ports";
import { Form, FormRequest } from "../../task/form";
import type { Language } from "../../task/records";
import { MCP_WORDING } from "../../task/wording/mcp";

const MAX_QUESTION_CHARS = 8000;
const MAX_FIELDS = 50;

/** Whom a request is made for. With no `ask`, nobody can be asked. */
export type Caller = Pick<StepContext, "signal" | "ask"> & { language?: Language };

/** The caller's signal comes when the server stops waiting, or the call ends. */
export async function elicit(server: string, params: ElicitRequestParams, caller: Caller): Promise<ElicitResult> {
  const { ask, signal, language = "en" } = caller;
  const words = MCP_WORDING[language];
  const request = formOf(params, words.open);
  if (!request || !ask) return { action: "cancel" };
  const { promise: ended, resolve } = Promise.withResolvers<undefined>();
  const end = () => resolve(undefined);
  signal.addEventListener("abort", end);
  let result: ElicitResult = { action: "cancel" };
  const form = new Form(
    request,
    (response) => (result = params.mode === "url" ? { action: response.action } : response),
    words,
  );
  for (let { question } = form; question && !signal.aborted; { question } = form) {
    const text = question.slice(0, MAX_QUESTION_CHARS).toWellFormed();
    const answer = await Promise.race([ask(words.asks(server), text), ended]);
    if (answer === undefined) break;
    form.answer(answer ?? undefined);
  }
  signal.removeEventListener("abort", end);
  return result;
}

function formOf(params: ElicitRequestParams, open: (url: string) => string) {
  if (params.mode !== "url") {
    const request = FormRequest.safeParse(params).data;
    return Object.keys(request?.requestedSchema.properties ?? {}).length > MAX_FIELDS ? undefined : request;
  }
  // Written as a browser would send it, so that a look-alike host shows as punycode.
  const url = URL.parse(params.url);
  if (!url || !/^https?:$/.test(url.protocol)) return undefined;
  return { message: `${params.message.slice(0, 1000)}\n${open(url.href)}`, requestedSchema: { properties: {} } };
}
