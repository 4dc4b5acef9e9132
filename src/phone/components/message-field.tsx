/** The text field of a task's composer and of the assistant's. */
import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { labels } from "../wording";

const hasKeyboard = () => matchMedia("(pointer: fine)").matches;

/** A text field that grows with its text. Enter submits only where there is a keyboard. */
export function MessageField(props: {
  text: string;
  placeholder: string;
  field?: RefObject<HTMLTextAreaElement | null>;
  setText(text: string): void;
  submit(event: Event): void;
}) {
  const own = useRef<HTMLTextAreaElement>(null);
  const { text, field = own } = props;
  useLayoutEffect(() => {
    if (!field.current) return;
    field.current.style.height = "";
    if (text) field.current.style.height = `${field.current.scrollHeight}px`;
  }, [text]);
  return (
    <textarea
      ref={field}
      rows={1}
      aria-label={labels.message}
      placeholder={props.placeholder}
      value={text}
      onInput={({ currentTarget }) => props.setText(currentTarget.value)}
      onKeyDown={(event) =>
        event.key === "Enter" && !event.shiftKey && !event.isComposing && hasKeyboard() && props.submit(event)
      }
    />
  );
}
