/** The conversation with a computer's assistant. It lives on that computer, and this phone stores only what it has not delivered. */

import { useEffect, useRef, useState } from "preact/hooks";
import * as z from "zod/mini";
import { hex } from "../../../sync/bytes";
import { messageOf } from "../../../sync/refusal";
import { type Exchange, slashCommand } from "../../task/messages/assistant";
import { localZone } from "../../task/messages/schedules";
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
import { useSaved, useSavedFiles, useSavedValue } from "../components/saved";
import { toast } from "../components/toast";
import { labels, language } from "../wording";
import { ScheduleAct } from "./schedules";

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
  const [heard, setHeard] = useState<{ on: unknown; exchanges: Exchange[] }>();
  useEffect(() => {
    let wanted = link !== undefined;
    const listen = async () => {
      for (let after: string | undefined; wanted; ) {
        const talk = await phone.call(computer, "talk", { after });
        if (wanted) setHeard({ on: link, exchanges: talk.exchanges });
        after = talk.version;
      }
    };
    listen().catch((error) => link?.isOpen && toast(messageOf(error)));
    return () => {
      wanted = false;
    };
  }, [link]);
  // What a computer out of reach is doing, or has since forgotten, is not known.
  return link && heard?.on === link ? heard.exchanges : undefined;
}

/**
 * The messages that were sent, and not yet seen in the conversation. One that `isBack` in the field keeps its id if it
 * is sent again unchanged, so that the computer takes it once even if the first try was only slow.
 */
const Outbox = z.catch(z.array(z.object({ id: z.string(), text: z.string(), isBack: z.optional(z.boolean()) })), []);
/** The ids of those whose call has not ended. */
const inFlight = new Set<string>();

function Talk({ computer }: { computer: string }) {
  const phone = usePhone();
  const exchanges = useExchanges(computer);
  const key = `assistant ${computer}`;
  const [text = "", setText] = useSaved(key);
  const [outbox, changeOutbox] = useSavedValue(`${key} outbox`, Outbox);
  /** The last command and its answer, which the conversation does not keep. */
  const [commandExchange, setCommandExchange] = useState<Exchange>();
  const screens = useSavedFiles(key);
  const scroller = useRef<HTMLDivElement>(null);
  const isLinked = phone.isLinked(computer);

  const putBack = async (line: string) => setText([line, await phone.saved.load(key)].filter(Boolean).join("\n\n"));
  const drop = (id: string) => changeOutbox((all) => all.filter((one) => one.id !== id));

  async function send(line: string): Promise<void> {
    setCommandExchange(undefined);
    scroller.current?.scrollTo({ top: 0 });
    const link = phone.network.mesh.linkTo(computer);
    const isCommand = slashCommand(line) !== undefined;
    const id = outbox.find((one) => one.isBack && one.text === line)?.id ?? hex(phone.device.platform.crypto.random(8));
    const shown = isCommand ? undefined : screens.all.at(-1);
    inFlight.add(id);
    if (!isCommand) changeOutbox((all) => [...all.filter(({ isBack }) => !isBack), { id, text: line }]);
    try {
      if (shown) await screens.remove([shown]);
      const screen = shown && Picture.parse({ ...shown.attachment, base64: shown.bytes.toBase64() });
      const exchange = await phone.call(computer, "assistant", { id, text: line, language, zone: localZone(), screen });
      if (isCommand) setCommandExchange(exchange);
      else drop(id);
    } catch (error) {
      if (shown) await screens.add([shown]);
      // Once the link is back, the conversation tells whether the message arrived.
      if (!isCommand && !link?.isOpen) return;
      toast(messageOf(error));
      drop(id);
      await putBack(line);
    } finally {
      inFlight.delete(id);
    }
  }
  useEffect(() => {
    if (!exchanges) return;
    for (const sent of outbox) {
      if (exchanges.some(({ id }) => id === sent.id)) {
        drop(sent.id);
        if (sent.isBack && text === sent.text) setText("");
      } else if (!sent.isBack && !inFlight.has(sent.id)) {
        changeOutbox((all) => all.map((one) => (one.id === sent.id ? { ...one, isBack: true } : one)));
        toast(labels.notDelivered);
        void putBack(sent.text);
      }
    }
  }, [exchanges, outbox]);
  useEffect(() => {
    const line = assistantLine.pending;
    assistantLine.pending = undefined;
    if (line) void (line.computer === computer ? send : putBack)(line.text);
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
              <ExchangeItem key={exchange.id} computer={computer} exchange={exchange} />
            ))}
            {outbox
              .filter(({ id, isBack }) => !isBack && !exchanges?.some((exchange) => exchange.id === id))
              .map((sent) => (
                <div key={sent.id} class="message queued">
                  <div class="bubble">{plain(sent.text)}</div>
                  <p class="meta">{labels.unconfirmed}</p>
                </div>
              ))}
          </div>
        </div>
      </div>
      {!phone.maySteer(computer) && <p class="strip">{labels.viewOnly}</p>}
      <form class="composer" onSubmit={submit}>
        <PickedFiles files={screens} />
        <div class="line">
          <button type="button" class="button small shortcut" disabled={!isLinked} onClick={() => send("/status")}>
            /status
          </button>
          {phone.maySteer(computer) && (
            <AttachScreen computer={computer} add={(taken) => phone.saved.changeFiles(key, () => taken)} />
          )}
          <MessageField text={text} setText={setText} placeholder={labels.message} submit={submit} />
          <button type="submit" class="round primary" aria-label={labels.send} disabled={!mayAsk}>
            <Icon name="send" />
          </button>
        </div>
      </form>
    </>
  );
}

function ExchangeItem({ computer, exchange }: { computer: string; exchange: Exchange }) {
  const { speaker, said, acts, reply, state } = exchange;
  const { device } = usePhone();
  const isFromModel = state === "answered" && !slashCommand(said);
  return (
    <>
      <div class="message">
        <div class="bubble">{plain(said)}</div>
        {speaker !== device.key && <p class="meta">{plain(device.roster.name(speaker))}</p>}
      </div>
      {acts.map(({ task, schedule, text }, index) =>
        schedule ? (
          <ScheduleAct key={index} computer={computer} id={schedule} text={text} />
        ) : (
          <RouteLink key={index} to={{ screen: "task", task }} class="act">
            {plain(text)}
          </RouteLink>
        ),
      )}
      {state === "thinking" && <div class="thinking" role="img" aria-label={words.thinking} />}
      {reply && (isFromModel ? <Markdown text={reply} /> : <p class={`answer ${state}`}>{plain(reply)}</p>)}
    </>
  );
}
