/** One scripted answer as each vendor's server-sent events. */
export interface Answer {
  text?: string;
  /** `raw` is sent in place of the JSON of `args`. An `id` of null leaves the id out, as some local servers do. */
  calls?: { name: string; args?: unknown; raw?: string; id?: string | null }[];
  /** Signed reasoning, which the client must send back unchanged. */
  thinking?: string;
  /** `cut` ends the response early; `error` sends an overload error in mid-stream. */
  end?: "length" | "refusal" | "cut" | "error";
  /** The tokens of the request, and how many of them were read from the cache. */
  usage?: { input: number; cached?: number };
  /** Awaited after `text`, and before `later` and the calls. */
  hold?: Promise<unknown>;
  onHold?(): void;
  later?: string;
  /** Follows `text`, each piece as one delta at the moment that it is yielded. */
  paced?: AsyncIterable<string>;
}

export const signatureOf = (thinking: string): string => `signed-${Bun.hash(thinking).toString(16)}`;

const usageOf = ({ usage }: Answer) => ({ input: 10, output: 5, cached: 0, ...usage });

/** Split in two, so that a client has to join deltas. */
function halves(text = ""): string[] {
  const characters = [...text];
  const middle = Math.ceil(characters.length / 2);
  return [characters.slice(0, middle).join(""), characters.slice(middle).join("")].filter(Boolean);
}

async function* textOf(answer: Answer): AsyncIterable<string> {
  yield* halves(answer.text);
  yield* answer.paced ?? [];
  answer.onHold?.();
  await answer.hold;
  yield* halves(answer.later);
}

const callsOf = ({ calls = [] }: Answer, prefix: string) =>
  calls.map(({ name, args = {}, raw = JSON.stringify(args), id }, index) => ({
    name,
    raw,
    id: id === null ? undefined : (id ?? `${prefix}_${index}`),
  }));

const event = (type: string, fields: object = {}): string =>
  `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;

async function* anthropic(answer: Answer, turn: number): AsyncIterable<string> {
  let index = -1;
  const start = (content_block: object) => event("content_block_start", { index: ++index, content_block });
  const delta = (delta: object) => event("content_block_delta", { index, delta });
  const stop = () => event("content_block_stop", { index });
  const { input, output, cached } = usageOf(answer);
  const usage = { input_tokens: input - cached, cache_read_input_tokens: cached, output_tokens: 1 };
  yield event("message_start", {
    message: { id: `msg_${turn}`, type: "message", role: "assistant", model: "scripted", content: [], usage },
  });
  yield event("ping");
  if (answer.thinking) {
    yield start({ type: "thinking", thinking: "", signature: "" });
    for (const thinking of halves(answer.thinking)) yield delta({ type: "thinking_delta", thinking });
    yield delta({ type: "signature_delta", signature: signatureOf(answer.thinking) });
    yield stop();
  }
  const speaks = answer.text || answer.later;
  if (speaks) yield start({ type: "text", text: "" });
  for await (const text of textOf(answer)) yield delta({ type: "text_delta", text });
  if (speaks) yield stop();
  const calls = callsOf(answer, `toolu_${turn}`);
  for (const { id, name, raw } of calls) {
    yield start({ type: "tool_use", id, name, input: {} });
    for (const partial_json of halves(raw)) yield delta({ type: "input_json_delta", partial_json });
    yield stop();
  }
  if (answer.end === "error") yield event("error", { error: { type: "overloaded_error", message: "Overloaded" } });
  if (answer.end === "error" || answer.end === "cut") return;
  const usual = calls.length ? "tool_use" : "end_turn";
  const stop_reason = answer.end === "length" ? "max_tokens" : (answer.end ?? usual);
  yield event("message_delta", { delta: { stop_reason, stop_sequence: null }, usage: { output_tokens: output } });
  yield event("message_stop");
}

async function* openai(answer: Answer, turn: number): AsyncIterable<string> {
  const data = (fields: object) => `data: ${JSON.stringify(fields)}\n\n`;
  const head = { id: `chatcmpl-${turn}`, object: "chat.completion.chunk", created: 1, model: "scripted" };
  const delta = (delta: object, finish_reason: string | null = null) =>
    data({ ...head, choices: [{ index: 0, delta, finish_reason }] });
  yield delta({ role: "assistant", content: "" });
  for (const reasoning_content of halves(answer.thinking)) yield delta({ reasoning_content });
  for await (const text of textOf(answer))
    yield delta(answer.end === "refusal" ? { refusal: text } : { content: text });
  const calls = callsOf(answer, `call_${turn}`);
  for (const [index, { id, name, raw }] of calls.entries()) {
    yield delta({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] });
    for (const half of halves(raw)) yield delta({ tool_calls: [{ index, function: { arguments: half } }] });
  }
  if (answer.end === "error") yield data({ error: { type: "server_error", message: "Overloaded" } });
  if (answer.end === "error" || answer.end === "cut") return;
  const filtered = answer.end === "refusal" && !answer.text;
  const usual = calls.length ? "tool_calls" : "stop";
  yield delta({}, answer.end === "length" ? "length" : filtered ? "content_filter" : usual);
  const { input, output, cached } = usageOf(answer);
  const usage = {
    prompt_tokens: input,
    prompt_tokens_details: { cached_tokens: cached },
    completion_tokens: output,
    total_tokens: input + output,
  };
  yield data({ ...head, choices: [], usage });
  yield "data: [DONE]\n\n";
}

async function* responses(answer: Answer, turn: number): AsyncIterable<string> {
  const output: object[] = [];
  const added = (item: object) => event("response.output_item.added", { output_index: output.length, item });
  const done = (item: object) => event("response.output_item.done", { output_index: output.push(item) - 1, item });
  const head = { id: `resp_${turn}`, object: "response", created_at: 1, model: "scripted", output };
  yield event("response.created", { response: { ...head, status: "in_progress" } });
  if (answer.thinking) {
    const summary = [{ type: "summary_text", text: answer.thinking }];
    const item = { type: "reasoning", id: `rs_${turn}`, summary, encrypted_content: signatureOf(answer.thinking) };
    yield added(item) + done(item);
  }
  const refuses = answer.end === "refusal";
  const partOf = (text: string) =>
    refuses ? { type: "refusal", refusal: text } : { type: "output_text", text, annotations: [] };
  const message = { type: "message", id: `msg_${turn}`, role: "assistant", content: [] };
  const position = { item_id: message.id, output_index: output.length, content_index: 0 };
  if (answer.text || answer.later) {
    yield added(message) + event("response.content_part.added", { ...position, part: partOf("") });
  }
  let text = "";
  for await (const delta of textOf(answer)) {
    text += delta;
    yield event(refuses ? "response.refusal.delta" : "response.output_text.delta", { ...position, delta });
  }
  if (text) yield done({ ...message, status: "completed", content: [partOf(text)] });
  for (const { id, name, raw } of callsOf(answer, `call_${turn}`)) {
    const item = { type: "function_call", id: `fc_${turn}_${output.length}`, call_id: id, name, arguments: "" };
    yield added(item) + done({ ...item, arguments: raw, status: "completed" });
  }
  if (answer.end === "error") {
    const error = { code: "server_error", message: "Overloaded" };
    yield event("response.failed", { response: { ...head, status: "failed", error } });
  }
  if (answer.end === "error" || answer.end === "cut") return;
  const reason = answer.end === "length" ? "max_output_tokens" : refuses && !text && "content_filter";
  const status = reason ? "incomplete" : "completed";
  const tokens = usageOf(answer);
  const usage = {
    input_tokens: tokens.input,
    input_tokens_details: { cached_tokens: tokens.cached },
    output_tokens: tokens.output,
    total_tokens: tokens.input + tokens.output,
  };
  yield event(`response.${status}`, {
    response: { ...head, status, usage, error: null, incomplete_details: reason ? { reason } : null },
  });
}

export const EVENTS = { anthropic, openai, responses };
