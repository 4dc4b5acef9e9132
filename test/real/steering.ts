/**
 * Constrained decoding for a model too small to choose a tool. Each function adds the server's own options to a request,
 * so that the model can sample only the given call, or else one short sentence. The prompt stays as baton sent it, and
 * the server still renders it, counts it, parses the call out of the model's tokens and streams the reply.
 */

import type { Body } from "./recorder";

export interface Call {
  name: string;
  args: Record<string, string>;
}

export type Steer = (request: Body, call: Call | undefined) => object;

const exactly = (properties: Record<string, object>) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

const argumentsOf = ({ args }: Call) =>
  exactly(Object.fromEntries(Object.entries(args).map(([name, value]) => [name, { const: value }])));

/** llama.cpp makes its grammar from `tools`, so baton's own list reaches the template as `offered_tools`. */
export const steerLlama: Steer = ({ tools, tool_choice, ...request }, call) => ({
  ...request,
  chat_template_kwargs: { ...request.chat_template_kwargs, offered_tools: tools },
  ...(call
    ? {
        tools: [{ type: "function", function: { name: call.name, parameters: argumentsOf(call) } }],
        tool_choice: "required",
        parallel_tool_calls: false,
        // "required" allows any amount of text before the call. This makes the call's first token the likeliest.
        logit_bias: [['{"', 100]],
      }
    : { grammar: 'root ::= [A-Z] [a-z]{1,9} (" " [a-z]{1,9}){11} "."' }),
});

/** Ollama has no `tool_choice`, but finds a call in JSON output. Its two endpoints each ignore the other's field. */
export const steerOllama: Steer = (request, call) => {
  const schema = call
    ? exactly({ name: { const: call.name }, arguments: argumentsOf(call) })
    : { type: "string", pattern: "^[A-Z][a-z]{1,9}( [a-z]{1,9}){11}$" };
  return { ...request, format: schema, response_format: { type: "json_schema", json_schema: { schema } } };
};
