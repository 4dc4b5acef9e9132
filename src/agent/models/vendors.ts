/** The built-in providers: where each is, which variables configure it, and pi-ai's catalog of its models. */
import type { Api as LibraryApi, Model as LibraryModel } from "@earendil-works/pi-ai";

/** As the config's `api` names them. `openai` is Chat Completions. */
export const APIS = [
  "openai",
  "responses",
  "anthropic",
  "gemini",
  "azure",
  "bedrock",
  "vertex",
  "mistral",
  "ollama",
] as const;
export type Api = (typeof APIS)[number];

export type Variables = Readonly<Record<string, string | undefined>>;
export type CatalogEntry = LibraryModel<LibraryApi>;

export interface Vendor {
  api: Api;
  /** Its address, unless a variable or the config gives another. */
  url(settings: Variables): string | undefined;
  /** The variable that replaces the address, if it is not PROVIDER_BASE_URL. */
  urlName?: string;
  keyName?: string;
  /** Without a key, its SDK looks for the cloud's usual credentials. */
  isKeyOptional?: boolean;
  /** Where a person makes a key. */
  keyPage?: string;
  /** The account that a person can sign in with, in place of giving a key. */
  signIn?: string;
  /** The variables that its SDK is given. */
  settings?: RegExp;
  /** The model to suggest. */
  usual?: string;
  /** Its key alone chooses it when no model is named. Others' keys are often in a shell for another program's sake. */
  isAutomatic?: boolean;
  catalog?(): Promise<Readonly<Record<string, CatalogEntry>>>;
}

/** In the order in which a key is looked for when no model is named. */
export const VENDORS = new Map<string, Vendor>(
  Object.entries({
    anthropic: {
      api: "anthropic",
      url: () => "https://api.anthropic.com",
      keyName: "ANTHROPIC_API_KEY",
      keyPage: "https://console.anthropic.com/settings/keys",
      usual: "claude-sonnet-5-6",
      isAutomatic: true,
      catalog: async () => (await import("@earendil-works/pi-ai/providers/anthropic.models")).ANTHROPIC_MODELS,
    },
    openai: {
      api: "responses",
      url: () => "https://api.openai.com/v1",
      keyName: "OPENAI_API_KEY",
      keyPage: "https://platform.openai.com/api-keys",
      signIn: "ChatGPT",
      usual: "gpt-6.2-sol",
      isAutomatic: true,
      catalog: async () => (await import("@earendil-works/pi-ai/providers/openai.models")).OPENAI_MODELS,
    },
    gemini: {
      api: "gemini",
      url: () => "https://generativelanguage.googleapis.com/v1beta",
      keyName: "GEMINI_API_KEY",
      keyPage: "https://aistudio.google.com/apikey",
      usual: "gemini-flash-latest",
      isAutomatic: true,
      catalog: async () => (await import("@earendil-works/pi-ai/providers/google.models")).GOOGLE_MODELS,
    },
    openrouter: {
      api: "openai",
      url: () => "https://openrouter.ai/api/v1",
      keyName: "OPENROUTER_API_KEY",
      keyPage: "https://openrouter.ai/keys",
      signIn: "OpenRouter",
      usual: "openrouter/auto",
      isAutomatic: true,
      catalog: async () => (await import("@earendil-works/pi-ai/providers/openrouter.models")).OPENROUTER_MODELS,
    },
    ollama: { api: "ollama", url: () => "http://127.0.0.1:11434/v1" },
    azure: {
      api: "azure",
      url: ({ AZURE_OPENAI_RESOURCE_NAME: resource }) => resource && `https://${resource}.openai.azure.com/openai/v1`,
      urlName: "AZURE_OPENAI_BASE_URL",
      keyName: "AZURE_OPENAI_API_KEY",
      settings: /^AZURE_OPENAI_(RESOURCE_NAME|API_VERSION|DEPLOYMENT_NAME_MAP)$/,
      usual: "gpt-6.2-sol",
      catalog: async () => (await import("@earendil-works/pi-ai/providers/azure.models")).AZURE_MODELS,
    },
    bedrock: {
      api: "bedrock",
      url: ({ AWS_REGION, AWS_DEFAULT_REGION }) =>
        `https://bedrock-runtime.${AWS_REGION || AWS_DEFAULT_REGION || "us-east-1"}.amazonaws.com`,
      keyName: "AWS_BEARER_TOKEN_BEDROCK",
      isKeyOptional: true,
      settings: /^AWS_(REGION|DEFAULT_REGION|PROFILE|ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN)$/,
      usual: "global.anthropic.claude-sonnet-5-5",
      catalog: async () =>
        (await import("@earendil-works/pi-ai/providers/amazon-bedrock.models")).AMAZON_BEDROCK_MODELS,
    },
    vertex: {
      api: "vertex",
      url: () => "https://aiplatform.googleapis.com",
      keyName: "GOOGLE_CLOUD_API_KEY",
      isKeyOptional: true,
      settings: /^(GOOGLE_CLOUD_(PROJECT|LOCATION)|GCLOUD_PROJECT|GOOGLE_APPLICATION_CREDENTIALS)$/,
      usual: "gemini-3.8-flash",
      catalog: async () => (await import("@earendil-works/pi-ai/providers/google-vertex.models")).GOOGLE_VERTEX_MODELS,
    },
    mistral: {
      api: "mistral",
      url: () => "https://api.mistral.ai/v1",
      keyName: "MISTRAL_API_KEY",
      keyPage: "https://console.mistral.ai/api-keys",
      usual: "mistral-medium-latest",
      catalog: async () => (await import("@earendil-works/pi-ai/providers/mistral.models")).MISTRAL_MODELS,
    },
    deepseek: {
      api: "openai",
      url: () => "https://api.deepseek.com",
      keyName: "DEEPSEEK_API_KEY",
      keyPage: "https://platform.deepseek.com/api_keys",
      usual: "deepseek-v4-pro",
      catalog: async () => (await import("@earendil-works/pi-ai/providers/deepseek.models")).DEEPSEEK_MODELS,
    },
    kimi: {
      api: "openai",
      url: () => "https://api.moonshot.ai/v1",
      keyName: "MOONSHOT_API_KEY",
      usual: "kimi-k3.1-pro",
      catalog: async () => (await import("@earendil-works/pi-ai/providers/moonshotai.models")).MOONSHOTAI_MODELS,
    },
    glm: {
      api: "openai",
      url: () => "https://api.z.ai/api/coding/paas/v4",
      keyName: "ZAI_API_KEY",
      usual: "glm-5.4",
      catalog: async () => (await import("@earendil-works/pi-ai/providers/zai.models")).ZAI_MODELS,
    },
    groq: {
      api: "openai",
      url: () => "https://api.groq.com/openai/v1",
      keyName: "GROQ_API_KEY",
      keyPage: "https://console.groq.com/keys",
      usual: "openai/gpt-oss-120b",
      catalog: async () => (await import("@earendil-works/pi-ai/providers/groq.models")).GROQ_MODELS,
    },
    xai: {
      api: "responses",
      url: () => "https://api.x.ai/v1",
      keyName: "XAI_API_KEY",
      usual: "grok-4.7",
      catalog: async () => (await import("@earendil-works/pi-ai/providers/xai.models")).XAI_MODELS,
    },
  } satisfies Record<string, Vendor>),
);

/** The variable that replaces a built-in provider's address. */
export const urlNameOf = (provider: string): string =>
  VENDORS.get(provider)?.urlName ?? `${provider.toUpperCase()}_BASE_URL`;
