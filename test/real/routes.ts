/** The ways from baton to the model. No route tells baton the window: it has to set or learn that, as for a new user. */
import { type Exchange, type Rewrite, recorder } from "./recorder";
import { LITELLM_KEY, LLAMA_RECORDER_PORT, NAME, type Servers } from "./servers";
import { type Steer, steerLlama, steerOllama } from "./steering";

export interface Route {
  /** Each device's config.toml. */
  config: string;
  /** The endpoint that baton has to use. */
  endpoint: RegExp;
  /** What baton sent, and what the model's server got. They differ where LiteLLM is between the two. */
  sent: Exchange[];
  served: Exchange[];
  stop(): Promise<unknown>;
}

type Open = (servers: Servers, following: (steer: Steer) => Rewrite) => Promise<Route>;

const provider = (fields: Record<string, string>) =>
  [`model = "local/${NAME}"`, "[providers.local]"]
    .concat(Object.entries(fields).map(([key, value]) => `${key} = "${value}"`))
    .join("\n");

const llama: Open = async (servers, following) => {
  const { url, exchanges, stop } = recorder(LLAMA_RECORDER_PORT, await servers.llama(), following(steerLlama));
  const config = provider({ base_url: `${url}/v1` });
  return { config, endpoint: /^\/v1\/chat\/completions$/, sent: exchanges, served: exchanges, stop };
};

/** The recorder is at Ollama's usual address, so the model's name is all that baton is given. */
const ollama: Open = async (servers, following) => {
  const { exchanges, stop } = recorder(11434, await servers.ollama(), following(steerOllama));
  const endpoint = /^\/(api\/chat|v1\/chat\/completions)$/;
  return { config: `model = "ollama/${NAME}"`, endpoint, sent: exchanges, served: exchanges, stop };
};

const throughLitellm =
  (api: string, base: string, endpoint: RegExp): Open =>
  async (servers, following) => {
    const upstream = await servers.litellm();
    const back = await llama(servers, following);
    const front = recorder(4000, upstream);
    const config = provider({ api, base_url: front.url + base, api_key: LITELLM_KEY });
    const stop = () => Promise.all([front.stop(), back.stop()]);
    return { config, endpoint, sent: front.exchanges, served: back.served, stop };
  };

export const ROUTES: Record<string, Open> = {
  llama,
  ollama,
  messages: throughLitellm("anthropic", "", /^\/v1\/messages$/),
  responses: throughLitellm("responses", "/v1", /^\/v1\/responses$/),
};
