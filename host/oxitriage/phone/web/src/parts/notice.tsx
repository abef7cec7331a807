import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { asUserError, type UserError } from "../errors";
import { t } from "../i18n";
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

export const ErrorNotice = ({ error, action }: { error?: UserError | null; action?: ComponentChildren }) =>
  error ? (
    <Notice tone="bad" action={action}>
      {t(error.key, error.values)}
    </Notice>
  ) : null;

export const Waiting = ({ children }: { children: ComponentChildren }) => (
  <p class="waiting" role="status">
    {children}
  </p>
);

/** State for an async action: it ignores a second tap while busy, and shows the success or the error. */
export function useTask() {
  const busy = useSignal(false);
  const failure = useSignal<UserError | null>(null);
  const success = useSignal("");
  return {
    busy: busy.value,
    outcome: success.value ? (
      <Notice tone="good">{success.value}</Notice>
    ) : (
      <ErrorNotice error={failure.value} />
    ),
    forget() {
      failure.value = null;
    },
    /** If the work resolves to a string, it is shown as the success message. */
    async run(work: () => Promise<unknown>) {
      if (busy.value) return;
      [busy.value, failure.value, success.value] = [true, null, ""];
      try {
        const result = await work();
        if (typeof result === "string") success.value = result;
      } catch (error) {
        failure.value = asUserError(error);
      }
      busy.value = false;
    },
  };
}

/** A modal dialog, for confirmations and short extra input. */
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
