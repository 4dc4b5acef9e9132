/** Starts the real servers, each at most once a run. Their ports are fixed, since the network namespace is the run's own. */
import { copyFileSync, mkdirSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/world";
import { FOLDERS, once, run } from "./install";

export const NAME = "smollm2";
export const LITELLM_KEY = "sk-dummy";
/** Where the recorder in front of llama.cpp listens, and so where LiteLLM sends. */
export const LLAMA_RECORDER_PORT = 8080;
const GGUF = join(FOLDERS.gguf, "q8_0.gguf");
/** Threads that spin on a barrier are far slower than one thread, on a computer that has other work. */
const THREADS = Math.ceil(navigator.hardwareConcurrency / 2);
const START_MS = 600_000;

/** By the model's own tokenizer, with no server involved. */
export async function countTokens(text: string): Promise<number> {
  const command = [join(FOLDERS.llama, "bin/llama-tokenize"), "-m", GGUF, "--stdin", "--ids", "--no-escape"];
  const child = Bun.spawn(command, { stdin: new Blob([text]), stderr: "ignore" });
  return JSON.parse(await child.stdout.text()).length;
}

export type Servers = Awaited<ReturnType<typeof servers>>;

export async function servers(root: string) {
  const env = { PATH: "/usr/bin:/bin", HOME: root };
  const started = new Map<number, Promise<string>>();

  /** Returns the server's address, once `health` answers there. */
  function serve(name: string, port: number, health: string, command: string[], variables = {}): Promise<string> {
    async function start() {
      const log = join(root, `${name}.log`);
      const output = openSync(log, "a");
      const child = Bun.spawn(["nice", "-n", "15", ...command], {
        cwd: root,
        env: { ...env, ...variables },
        stdio: ["ignore", output, output],
      });
      child.unref();
      const url = `http://127.0.0.1:${port}`;
      const hasEnded = () => child.exitCode !== null || child.signalCode !== null;
      await until(async () => hasEnded() || (await fetch(url + health)).ok, `${name} to start`, START_MS);
      if (hasEnded()) throw new Error(`${name} ended as it started: see ${log}`);
      return url;
    }
    if (!started.has(port)) started.set(port, start());
    return started.get(port);
  }

  /** Has Ollama create a model, and returns its address and a way to run its other commands. */
  async function ollamaWith(model: string, modelfile: string[], ...flags: string[]) {
    const program = join(FOLDERS.ollama, "bin/ollama");
    const variables = {
      OLLAMA_HOST: "127.0.0.1:11435",
      OLLAMA_MODELS: join(root, "ollama-models"),
      OLLAMA_NO_CLOUD: "1",
      // With a second slot, the request for a summary does not evict the task's cached prompt.
      OLLAMA_NUM_PARALLEL: "2",
    };
    const url = await serve("ollama", 11435, "/", [program, "serve"], variables);
    const ollama = (...args: string[]) => run([program, ...args], { cwd: root, env: { ...env, ...variables } });
    writeFileSync(join(root, "Modelfile"), modelfile.join("\n"));
    await ollama("create", model, ...flags);
    return { url, ollama };
  }

  // Ollama's import converts and quantises, for llama.cpp too, whose own converter needs PyTorch.
  await once(FOLDERS.gguf, async (folder) => {
    const { ollama } = await ollamaWith("import", [`FROM ${FOLDERS.weights}`], "--quantize", "q8_0");
    mkdirSync(folder);
    copyFileSync((await ollama("show", "import", "--modelfile")).match(/^FROM (.+)/m)[1], GGUF);
    await ollama("rm", "import");
  });

  return {
    llama: () =>
      serve("llama.cpp", 8081, "/health", [
        ...[join(FOLDERS.llama, "bin/llama-server"), "--port", "8081", "--model", GGUF, "--alias", NAME],
        ...["--ctx-size", "4096", "--parallel", "1", "--threads", String(THREADS), "--temp", "0"],
        ...["--chat-template-file", join(import.meta.dir, "template.jinja")],
      ]),
    /** Its window is left at Ollama's default. */
    async ollama() {
      const template = readFileSync(join(import.meta.dir, "template.gotmpl"), "utf8");
      const parameters = ["stop <|im_end|>", "temperature 0", `num_thread ${THREADS}`];
      const modelfile = [`FROM ${GGUF}`, `TEMPLATE """${template}"""`, ...parameters.map((one) => `PARAMETER ${one}`)];
      return (await ollamaWith(NAME, modelfile)).url;
    },
    litellm() {
      // LiteLLM is to translate both APIs itself, and not pass either through to llama.cpp's own version of it.
      const upstream = {
        model: `hosted_vllm/${NAME}`,
        api_base: `http://127.0.0.1:${LLAMA_RECORDER_PORT}/v1`,
        use_chat_completions_api: true,
      };
      const config = {
        model_list: [{ model_name: NAME, litellm_params: upstream }],
        general_settings: { master_key: LITELLM_KEY },
      };
      writeFileSync(join(root, "litellm.yaml"), JSON.stringify(config));
      const flags = ["--config", "litellm.yaml", "--host", "127.0.0.1", "--port", "4001"];
      const command = [join(FOLDERS.litellm, "bin/litellm"), ...flags];
      return serve("litellm", 4001, "/health/liveliness", command, { LITELLM_LOCAL_MODEL_COST_MAP: "True" });
    },
  };
}
