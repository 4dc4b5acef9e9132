/** The conversation with a computer's assistant. It lives on that computer, and this phone stores none of it. */
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../sync/refusal";
import { type Exchange, slashCommand } from "../../task/messages/assistant";
import { Screen as Picture } from "../../task/messages/screen";
import { plain } from "../../task/plain";
import { ASSISTANT_WORDING } from "../../task/wording/assistant";
import { usePhone } from "../hooks";
import { AttachScreen, PickedFiles } from "../parts/files";
import { Go, Screen, Segments, Splash } from "../parts/frame";
import { Icon } from "../parts/icon";
import { Markdown } from "../parts/markdown";
import { MessageField } from "../parts/message-field";
import { toast } from "../parts/toast";
import type { Picked } from "../phone";
import { go } from "../route";
import { language, say } from "../wording";

const words = ASSISTANT_WORDING[language];

/** A line on its way here from another screen. It is kept out of the address, so that no link can speak for the user. */
let carried: { computer: string; text: string } | undefined;

export function openAssistantWith(computer: string, text: string): void {
  carried = { computer, text };
  go({ screen: "assistant" });
}

export function Assistant() {
  const phone = usePhone();
  const { roster } = phone.device;
  const computers = phone.computers.filter((key) => !phone.passes.bar(key));
  const [chosen, choose] = useState(carried?.computer ?? computers.find((key) => phone.isLinked(key)));
  const computer = computers.find((key) => key === chosen) ?? computers[0];
  const isLinked = computer !== undefined && phone.isLinked(computer);
  const subtitle = computer && (
    <p role="status">
      <span class={isLinked ? "status done" : "status away"}>
        {(isLinked ? say.connectedTo : say.connectingTo)(roster.name(computer))}
      </span>
    </p>
  );
  return (
    <Screen title={words.title} subtitle={subtitle} parent={{ screen: "list" }}>
      {computer && computers.length > 1 && (
        <Segments
          label={words.title}
          options={computers.map((key) => [key, roster.name(key)])}
          value={computer}
          choose={choose}
        />
      )}
      {computer ? <Talk key={computer} computer={computer} /> : <Splash title="" text={say.unpaired} />}
    </Screen>
  );
}

function useExchanges(computer: string): Exchange[] | undefined {
  const phone = usePhone();
  const link = phone.network.mesh.linkTo(computer);
  const [exchanges, setExchanges] = useState<Exchange[]>();
  useEffect(() => {
    let wanted = link !== undefined;
    const listen = async () => {
      for (let after: string | undefined; wanted; ) {
        const talk = await phone.call(computer, "talk", { after });
        if (wanted) setExchanges(talk.exchanges);
        after = talk.version;
      }
    };
    listen().catch((error) => link?.isOpen && toast(messageOf(error)));
    return () => {
      wanted = false;
    };
  }, [link]);
  // What a computer out of reach is doing, or has since forgotten, is not known.
  return link && exchanges;
}

function Talk({ computer }: { computer: string }) {
  const phone = usePhone();
  const exchanges = useExchanges(computer);
  const [text, setText] = useState("");
  /** The last command and its answer, which the conversation does not keep. */
  const [passing, setPassing] = useState<Exchange>();
  const [screen, setScreen] = useState<Picked>();
  const scroller = useRef<HTMLDivElement>(null);
  const isLinked = phone.isLinked(computer);

  async function send(line: string): Promise<void> {
    setPassing(undefined);
    scroller.current?.scrollTo({ top: 0 });
    const shown = slashCommand(line) ? undefined : screen;
    if (shown) setScreen(undefined);
    try {
      const attached = shown && Picture.parse({ ...shown.attachment, base64: shown.bytes.toBase64() });
      const exchange = await phone.call(computer, "assistant", { text: line, language, screen: attached });
      if (slashCommand(line)) setPassing(exchange);
    } catch (error) {
      toast(messageOf(error));
      setText((typed) => typed || line);
      setScreen((newer) => newer ?? shown);
    }
  }
  useEffect(() => {
    const line = carried;
    carried = undefined;
    if (line?.computer === computer) void send(line.text);
    else if (line) setText(line.text);
  }, []);
  const mayAsk = isLinked && text.trim() !== "";
  const submit = (event: Event) => {
    event.preventDefault();
    if (!mayAsk) return;
    setText("");
    void send(text);
  };

  const all = exchanges && (passing ? [...exchanges, passing] : exchanges);
  return (
    <>
      <div class="story">
        <div class="scroller" ref={scroller}>
          <div class="timeline" aria-live="polite">
            {!isLinked && <p class="event">{say.outOfReach(phone.device.roster.name(computer))}</p>}
            {all?.length === 0 && <p class="event">{words.welcome}</p>}
            {all?.map((exchange) => (
              <Exchanged key={exchange.id} exchange={exchange} />
            ))}
          </div>
        </div>
      </div>
      {!phone.maySteer(computer) && <p class="strip">{say.viewOnly}</p>}
      <form class="composer" onSubmit={submit}>
        <PickedFiles files={screen ? [screen] : []} set={([kept]) => setScreen(kept)} />
        <div class="line">
          <button type="button" class="button small shortcut" disabled={!isLinked} onClick={() => send("/status")}>
            /status
          </button>
          {phone.maySteer(computer) && <AttachScreen computer={computer} add={([taken]) => setScreen(taken)} />}
          <MessageField text={text} setText={setText} placeholder={say.message} submit={submit} />
          <button type="submit" class="round primary" aria-label={say.send} disabled={!mayAsk}>
            <Icon name="send" />
          </button>
        </div>
      </form>
    </>
  );
}

function Exchanged({ exchange: { speaker, said, acts, reply, state } }: { exchange: Exchange }) {
  const { device } = usePhone();
  const isModels = state === "answered" && !slashCommand(said);
  return (
    <>
      <div class="message">
        <div class="bubble">{plain(said)}</div>
        {speaker !== device.key && <p class="meta">{plain(device.roster.name(speaker))}</p>}
      </div>
      {acts.map(({ task, text }, index) => (
        <Go key={index} to={{ screen: "task", task }} class="act">
          {plain(text)}
        </Go>
      ))}
      {state === "thinking" && <div class="thinking" role="img" aria-label={words.thinking} />}
      {reply && (isModels ? <Markdown text={reply} /> : <p class={`answer ${state}`}>{plain(reply)}</p>)}
    </>
  );
}
