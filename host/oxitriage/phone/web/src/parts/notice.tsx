import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { asTrouble, type Trouble } from "../trouble";
import { t } from "../words";
import { Button } from "./controls";
import { Icon, type IconName } from "./icon";

const ICONS = { info: "info", good: "check", warning: "warning", bad: "warning" } as const;

interface Props {
  tone?: keyof typeof ICONS;
  icon?: IconName;
  action?: ComponentChildren;
  children: ComponentChildren;
}

export const Notice = ({ tone = "info", icon = ICONS[tone], action, children }: Props) => (
  <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
    <Icon name={icon} />
    <p>{children}</p>
    {action}
  </div>
);

export const Told = ({ trouble, action }: { trouble?: Trouble | null; action?: ComponentChildren }) =>
  trouble ? (
    <Notice tone="bad" action={action}>
      {t(trouble.key, trouble.values)}
    </Notice>
  ) : null;

export const Waiting = ({ children }: { children: ComponentChildren }) => (
  <p class="waiting" role="status">
    {children}
  </p>
);

/** Work that a tap starts: a second tap does nothing, and she is told how it ended. */
export function useTask() {
  const busy = useSignal(false);
  const trouble = useSignal<Trouble | null>(null);
  const success = useSignal("");
  return {
    busy: busy.value,
    outcome: success.value ? <Notice tone="good">{success.value}</Notice> : <Told trouble={trouble.value} />,
    forget() {
      trouble.value = null;
    },
    /** If the work gives text, that is shown. */
    async run(work: () => Promise<unknown>) {
      if (busy.value) return;
      [busy.value, trouble.value, success.value] = [true, null, ""];
      try {
        const said = await work();
        if (typeof said === "string") success.value = said;
      } catch (error) {
        trouble.value = asTrouble(error);
      }
      busy.value = false;
    },
  };
}

/** A sheet over the screen, for what cannot be undone or needs one more word. */
export function Sheet({
  title,
  onClose,
  footer = <Button onClick={onClose}>{t("cancel")}</Button>,
  children,
}: {
  title: string;
  onClose(): void;
  footer?: ComponentChildren;
  children: ComponentChildren;
}) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class="stack" aria-label={title} onClose={onClose}>
      <h2 tabIndex={-1} autofocus>
        {title}
      </h2>
      {children}
      {footer}
    </dialog>
  );
}
