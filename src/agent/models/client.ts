/** One model at one endpoint: what is known of it, what its server has turned out to need, and its translated history. */
import type { Effort } from "../../task/records";
import type { Prompt, Reply } from "../ports";
import { type AttemptListener, attempt } from "./attempt";
import { catalogEntry } from "./catalog";
import { Failure } from "./failure";
import { send } from "./http";
import type { Limits } from "./limits";
import { DEFAULT_WINDOW_TOKENS, type OllamaModel, ollamaModel, throughOllama } from "./ollama";
import type { Endpoint } from "./providers";
import { cutShort, unusable } from "./reply/unusable";
import { describe } from "./request/describe";
import { History } from "./request/history";
import { adapted, knownQuirks, type Quirks } from "./request/quirks";
import { servedModels } from "./served-models";
import type { Fetch, Transport } from "./transport";
import type { CatalogEntry } from "./vendors";

interface Facts {
  entry?: CatalogEntry;
  ollama?: OllamaModel;
  /** The window that the server itself names. */
  served?: number;
}

export class ModelClient {
  private quirks: Quirks;
  private history: History | undefined;
  private known: Facts | undefined;
  private readonly fetch: Fetch = (url, init) => send(this.endpoint, this.transport, url, init);

  /** `effort` is for a prompt that names none. */
  constructor(
    readonly endpoint: Endpoint,
    private readonly transport: Transport,
    private readonly limits: Limits,
    private readonly effort?: Effort,
  ) {
    this.quirks = knownQuirks(endpoint);
  }

  /** In tokens. Undefined if neither the config, the server nor the catalog says. */
  async window(): Promise<number | undefined> {
    const { entry, ollama, served } = await this.facts();
    if (this.endpoint.api !== "ollama") return this.endpoint.window ?? served ?? entry?.contextWindow;
    const isNative = ollama && this.quirks.api === "ollama";
    return this.endpoint.window ?? (isNative ? ollama.window : ollama && (ollama.loaded ?? DEFAULT_WINDOW_TOKENS));
  }

  /** Sends the prompt, and again only if the refusal shows a way to send it that this server may take. */
  async reply(prompt: Prompt, listener: AttemptListener, hint?: string): Promise<Reply> {
    const facts = await this.facts();
    // Any server may answer under the name `ollama`.
    const isPlainChat = this.quirks.api === "ollama" && !facts.ollama;
    let quirks: Quirks = isPlainChat ? { ...this.quirks, api: "openai" } : this.quirks;
    for (;;) {
      try {
        const reply = await this.send(prompt, quirks, listener, hint);
        this.quirks = quirks;
        return await this.checked(reply, prompt);
      } catch (error) {
        const next = error instanceof Failure && adapted(quirks, error, prompt);
        if (next) quirks = next;
        else {
          // A server that was away has yet to be asked about the model.
          if (error instanceof Failure && error.kind === "network") this.known = undefined;
          throw error;
        }
      }
    }
  }

  private async facts(): Promise<Facts> {
    this.known ??= await this.lookUp();
    return this.known;
  }

  private async lookUp(): Promise<Facts> {
    const { endpoint, fetch } = this;
    const { api, url, model, window } = endpoint;
    if (api === "ollama") {
      const ollama = await ollamaModel(fetch, url, model);
      return { ollama: ollama && { ...ollama, window: window ?? ollama.window } };
    }
    const entry = await catalogEntry(endpoint);
    if (entry || window || api !== "openai") return { entry };
    const models = await servedModels(fetch, url);
    // llama.cpp answers to any name with its one model.
    return { served: (models.length === 1 ? models[0] : models.find(({ id }) => id === model))?.window };
  }

  private async send(prompt: Prompt, quirks: Quirks, listener: AttemptListener, hint?: string): Promise<Reply> {
    const { endpoint, transport, limits } = this;
    const { entry, ollama } = await this.facts();
    const described = describe(endpoint, entry, quirks, prompt.effort ?? this.effort);
    const reader = { name: endpoint.name, model: described.model, quirks };
    if (!this.history?.continues(prompt.messages, reader)) this.history = new History(reader);
    const history = this.history.translate(prompt.messages, hint);
    const fetch = ollama && quirks.api === "ollama" ? throughOllama(this.fetch, endpoint.url, ollama) : this.fetch;
    const { prefix } = this.history;
    return attempt({ endpoint, transport, fetch, described, quirks, prompt, history, prefix, limits }, listener);
  }

  private async checked(reply: Reply, prompt: Prompt): Promise<Reply> {
    const { entry } = await this.facts();
    const mayCut = !entry && (this.quirks.api === "openai" || this.quirks.api === "ollama");
    const failure = (mayCut && cutShort(reply, prompt, await this.window())) || unusable(reply, prompt);
    if (failure) throw failure;
    return reply;
  }
}
