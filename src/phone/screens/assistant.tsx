/** The conversation with a computer's assistant. It lives on that computer, and this phone stores none of it. */

import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../sync/refusal";
import { type Exchange, slashCommand } from "../../task/messages/assistant";
import { Screen as Picture } from "../../task/messages/screen";
import { plain } from "../../task/plain";
import { ASSISTANT_WORDING } from "../../task/wording/assistant";
import { assistantLine } from "../assistant-line";
import { AttachScreen, PickedFiles } from "../components/files";
import { usePhone } from "../components/hooks";
import { Icon } from "../components/icon";
import { RouteLink, Screen, Segments, Splash } from "../components/layout";
import { Markdown } from "../components/markdown";
import { MessageField } from "../components/message-field";
import { toast } from "../components/toast";
import type { PickedFile } from "../phone";
import { labels, language } from "../wording";

const words = ASSISTANT_WORDING[language];

export function Assistant() {
  const phone = usePhone();
  const { roster } = phone.device;
  const computers = phone.computers.filter((key) => !phone.passes.lockout(key));
  const [chosen, choose] = useState(assistantLine.pending?.computer ?? computers.find((key) => phone.isLinked(key)));
  const computer = computers.find((key) => key === chosen) ?? computers[0];
  const isLinked = computer !== undefined && phone.isLinked(computer);
  const subtitle = computer && (
    <p role="status">
      <span class={isLinked ? "status done" : "status away"}>
        {(isLinked ? labels.connectedTo : labels.connectingTo)(roster.name(computer))}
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
      {computer ? <Talk key={computer} computer={computer} /> : <Splash title="" text={labels.unpaired} />}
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
  const [commandExchange, setCommandExchange] = useState<Exchange>();
  const [screen, setScreen] = useState<PickedFile>();
  const scroller = useRef<HTMLDivElement>(null);
  const isLinked = phone.isLinked(computer);

  async function send(line: string): Promise<void> {
    setCommandExchange(undefined);
    scroller.current?.scrollTo({ top: 0 });
    const shown = slashCommand(line) ? undefined : screen;
    if (shown) setScreen(undefined);
    try {
      const attached = shown && Picture.parse({ ...shown.attachment, base64: shown.bytes.toBase64() });
      const exchange = await phone.call(computer, "assistant", { text: line, language, screen: attached });
      if (slashCommand(line)) setCommandExchange(exchange);
    } catch (error) {
      toast(messageOf(error));
      setText((typed) => typed || line);
      setScreen((newer) => newer ?? shown);
    }
  }
  useEffect(() => {
    const line = assistantLine.pending;
    assistantLine.pending = undefined;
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

  const all = exchanges && (commandExchange ? [...exchanges, commandExchange] : exchanges);
  return (
    <>
      <div class="story">
        <div class="scroller" ref={scroller}>
          <div class="timeline" aria-live="polite">
            {!isLinked && <p class="event">{labels.outOfReach(phone.device.roster.name(computer))}</p>}
            {all?.length === 0 && <p class="event">{words.welcome}</p>}
            {all?.map((exchange) => (
              <ExchangeItem key={exchange.id} exchange={exchange} />
            ))}
          </div>
        </div>
      </div>
      {!phone.maySteer(computer) && <p class="strip">{labels.viewOnly}</p>}
      <form class="composer" onSubmit={submit}>
        <PickedFiles files={screen ? [screen] : []} set={([kept]) => setScreen(kept)} />
        <div class="line">
          <button type="button" class="button small shortcut" disabled={!isLinked} onClick={() => send("/status")}>
            /status
          </button>
          {phone.maySteer(computer) && <AttachScreen computer={computer} add={([taken]) => setScreen(taken)} />}
          <MessageField text={text} setText={setText} placeholder={labels.message} submit={submit} />
          <button type="submit" class="round primary" aria-label={labels.send} disabled={!mayAsk}>
            <Icon name="send" />
          </button>
        </div>
      </form>
    </>
  );
}

function ExchangeItem({ exchange: { speaker, said, acts, reply, state } }: { exchange: Exchange }) {
  const { device } = usePhone();
  const isFromModel = state === "answered" && !slashCommand(said);
  return (
    <>
      <div class="message">
        <div class="bubble">{plain(said)}</div>
        {speaker !== device.key && <p class="meta">{plain(device.roster.name(speaker))}</p>}
      </div>
      {acts.map(({ task, text }, index) => (
        <RouteLink key={index} to={{ screen: "task", task }} class="act">
          {plain(text)}
        </RouteLink>
      ))}
      {state === "thinking" && <div class="thinking" role="img" aria-label={words.thinking} />}
      {reply && (isFromModel ? <Markdown text={reply} /> : <p class={`answer ${state}`}>{plain(reply)}</p>)}
    </>
  );
}
