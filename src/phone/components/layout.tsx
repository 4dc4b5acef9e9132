/** The shared building blocks of screens: the frame, groups of rows, dialogs and links. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { plain } from "../../task/plain";
import { back, go, hrefOf, type Route } from "../route";
import { labels } from "../wording";
import { useAction } from "./hooks";
import { Icon, IconButton } from "./icon";
import { Scrollable } from "./scrollable";
import { Toasts } from "./toast";

interface Parent {
  children?: ComponentChildren;
}

export function Screen(
  props: Parent & { title: string; subtitle?: ComponentChildren; parent?: Route; actions?: ComponentChildren },
) {
  const { parent } = props;
  return (
    <div class="screen">
      <header class={parent ? "bar" : "bar large"}>
        {parent && <IconButton icon="back" label={labels.back} onClick={() => back(parent)} />}
        <div class="titles">
          <h1>{plain(props.title)}</h1>
          {props.subtitle}
        </div>
        {props.actions}
      </header>
      <main>{props.children}</main>
    </div>
  );
}

export function Splash({ title, text, busy, children }: Parent & { title: string; text?: string; busy?: boolean }) {
  return (
    <div class="splash">
      {busy ? <Icon name="working" /> : <img src="/icon.svg" alt="" />}
      {title && <h2>{title}</h2>}
      {text && <p>{text}</p>}
      {children}
    </div>
  );
}

export function RouteLink({ to, children, ...rest }: Parent & { to: Route; class?: string; "aria-label"?: string }) {
  const open = (event: Event) => {
    event.preventDefault();
    go(to);
  };
  return (
    <a href={hrefOf(to)} onClick={open} {...rest}>
      {children}
    </a>
  );
}

export function Group({ title, note, children }: Parent & { title?: string; note?: string }) {
  return (
    <section class="group" aria-label={title}>
      {title && <h2>{title}</h2>}
      <div class="rows">{children}</div>
      {note && <p class="note">{note}</p>}
    </section>
  );
}

/** A label and its value. Draws nothing for a value that is missing. */
export function Fact({ label, value }: { label: string; value: string | null | undefined }) {
  if (!value) return null;
  return (
    <div class="row fact">
      <span>{label}</span>
      <span>{plain(value)}</span>
    </div>
  );
}

/** One that `holdsChoices`, which closing would drop, stays open after a tap outside it. */
export function Dialog({
  title,
  close,
  holdsChoices,
  children,
}: Parent & { title: string; holdsChoices?: boolean; close(): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: a dialog closes on Escape by itself
    <dialog
      ref={dialog}
      aria-label={title}
      onClose={close}
      onClick={({ target }) => target === dialog.current && !holdsChoices && close()}
    >
      <div class="sheet">
        <header>
          <h2>{plain(title)}</h2>
          <IconButton icon="close" label={labels.close} onClick={close} />
        </header>
        <Scrollable class="sheet-body">{children}</Scrollable>
      </div>
      {/* A dialog covers everything outside it, the app's own messages too. */}
      <Toasts />
    </dialog>
  );
}

/** A row whose action needs a second tap, once the user has read what it does. */
export function ConfirmedAction(
  props: Parent & { label: string; text: string; yes: string; safe?: boolean; action(): unknown },
) {
  const [open, setOpen] = useState(false);
  const [busy, act] = useAction();
  const confirm = async () => {
    await props.action();
    setOpen(false);
  };
  const tone = props.safe ? "primary" : "danger";
  return (
    <>
      <button type="button" class={`row action ${tone}`} onClick={() => setOpen(true)}>
        {props.label}
      </button>
      {open && (
        <Dialog title={props.label} close={() => setOpen(false)}>
          <p>{props.text}</p>
          {props.children}
          <button type="button" class={`button solid ${tone}`} disabled={busy} onClick={() => act(confirm)}>
            {props.yes}
          </button>
        </Dialog>
      )}
    </>
  );
}

/** A dialog with one text field. The caller keeps the text, with a hook from saved.ts, so that closing loses nothing. */
export function TextDialog(
  props: Parent & {
    title: string;
    text: string;
    yes: string;
    setText(text: string): void;
    /** Unset if the saved text is all that is wanted. */
    submit?(text: string): unknown;
    close(): void;
  },
) {
  const { text, setText } = props;
  const [busy, act] = useAction();
  const submit = async () => {
    await props.submit?.(text);
    props.close();
  };
  return (
    <Dialog title={props.title} close={props.close}>
      {props.children}
      <textarea
        class="field"
        rows={4}
        autofocus
        aria-label={props.title}
        value={text}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
      />
      <button
        type="button"
        class="button primary"
        disabled={busy || (props.submit && text.trim() === "")}
        onClick={() => act(submit)}
      >
        {props.yes}
      </button>
    </Dialog>
  );
}

export function Segments<T extends string>(props: {
  label: string;
  options: [T, string][];
  value: T;
  choose(value: T): unknown;
}) {
  return (
    <fieldset class="segments" aria-label={props.label}>
      {props.options.map(([value, label]) => (
        <button key={value} type="button" aria-pressed={value === props.value} onClick={() => props.choose(value)}>
          {label}
        </button>
      ))}
    </fieldset>
  );
}

export function Switch({ label, on, set }: { label: string; on: boolean; set(on: boolean): void }) {
  return (
    <label class="row switch">
      <span>{label}</span>
      <input type="checkbox" checked={on} onChange={({ currentTarget }) => set(currentTarget.checked)} />
    </label>
  );
}
