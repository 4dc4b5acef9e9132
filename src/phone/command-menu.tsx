import { useLoaded } from "./components/hooks";
import type { CommandRowsProps } from "./pickers/commands";
import { loadPickers } from "./use-pickers";

/** Offers the owner's custom commands while the text is a slash and part of a name. */
export function CommandMenu(props: CommandRowsProps) {
  const isOpen = /^\/[^\s/]*$/.test(props.text);
  const { value: pickers } = useLoaded(async () => isOpen && loadPickers(), [isOpen]);
  return isOpen && pickers ? <pickers.CommandRows {...props} /> : null;
}
