import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { t } from "../i18n";
import { setBack } from "../navigation";
import { endPractice, practice } from "../session";
import { IconButton } from "./controls";

interface Props {
  title: string;
  subtitle?: string;
  back?: () => void;
  tools?: ComponentChildren;
  /** Stays in view under the title. */
  pinned?: ComponentChildren;
  /** Stays in view at the bottom, where her thumb is. */
  footer?: ComponentChildren;
  /** What is shown is about to be brought up to date. */
  busy?: boolean;
  children: ComponentChildren;
}

export function Screen({ title, subtitle, back, tools, pinned, footer, busy, children }: Props) {
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => setBack(back));
  useLayoutEffect(() => {
    if (!document.activeElement?.matches("input")) heading.current?.focus();
  }, []);
  return (
    <div class={practice.value ? "screen practising" : "screen"}>
      <header>
        {practice.value && (
          <div class="practice-band">
            <strong>{t("practice.band")}</strong>
            <button type="button" onClick={endPractice}>
              {t("practice.end")}
            </button>
          </div>
        )}
        <div class="bar">
          {back && <IconButton icon="back" label={t("back")} onClick={back} />}
          <div class="titles">
            <h1 ref={heading} tabIndex={-1}>
              {title}
            </h1>
            {subtitle && <p>{subtitle}</p>}
          </div>
          {tools}
        </div>
        {pinned}
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so a keyboard must be able to reach it. */}
      <main tabIndex={0} aria-busy={busy}>
        {children}
      </main>
      {footer && <footer>{footer}</footer>}
    </div>
  );
}
