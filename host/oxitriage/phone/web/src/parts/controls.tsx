import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect } from "preact/hooks";
import { t } from "../i18n";
import { MAX_TEXT_LENGTH } from "../records/visit";
import { Icon, type IconName } from "./icon";

interface ButtonProps {
  look?: "primary" | "plain" | "quiet" | "danger";
  icon?: IconName;
  /** Without it, the button submits its form. */
  onClick?: () => unknown;
  disabled?: boolean;
  children: ComponentChildren;
}

export const Button = ({ look = "plain", icon, onClick, disabled, children }: ButtonProps) => (
  <button type={onClick ? "button" : "submit"} class={`button ${look}`} onClick={onClick} disabled={disabled}>
    {icon && icon !== "next" && <Icon name={icon} />}
    <span>{children}</span>
    {icon === "next" && <Icon name={icon} />}
  </button>
);

export const IconButton = ({
  icon,
  label,
  onClick,
}: {
  icon: IconName;
  label: string;
  onClick(): unknown;
}) => (
  <button type="button" class="icon-button" aria-label={label} onClick={onClick}>
    <Icon name={icon} />
  </button>
);

export function FileButton({
  onFile,
  children,
}: {
  onFile(file: File): unknown;
  children: ComponentChildren;
}) {
  const take = (input: HTMLInputElement) => {
    const file = input.files?.[0];
    input.value = ""; // Or the same file could not be chosen twice.
    if (file) onFile(file);
  };
  return (
    <label class="button plain">
      <Icon name="file" />
      <span>{children}</span>
      <input type="file" class="unseen" onChange={(event) => take(event.currentTarget)} />
    </label>
  );
}

interface ChoiceProps<T> {
  label: string;
  hint?: string;
  /** Goes under the label. */
  help?: ComponentChildren;
  name?: string;
  options: [value: T, text: string][];
  value: T | undefined;
  /** Tapping the chosen answer clears it, and passes undefined. */
  onChange(value: T | undefined): unknown;
  /** The answer that is shown in red. */
  alarming?: T;
  layout?: "beside" | "under" | "stacked" | "unlabelled";
}

export function Choice<T>({
  label,
  hint,
  help,
  name,
  options,
  value,
  onChange,
  alarming,
  layout = "under",
}: ChoiceProps<T>) {
  const id = useId();
  return (
    // biome-ignore lint/a11y/useSemanticElements: a fieldset's legend cannot be laid out beside its buttons.
    <div role="group" aria-labelledby={id} class={`choice ${layout}`} data-name={name}>
      <div class={layout === "unlabelled" ? "unseen" : "asking"}>
        <span id={id}>{label}</span>
        {hint && <small>{hint}</small>}
        {help}
      </div>
      <div class="options">
        {options.map(([option, text]) => (
          <button
            key={option}
            type="button"
            class={option === alarming ? "alarming" : undefined}
            aria-pressed={option === value}
            onClick={() => onChange(option === value ? undefined : option)}
          >
            {text}
          </button>
        ))}
      </div>
    </div>
  );
}

export const YesNo = (props: Omit<ChoiceProps<boolean>, "options">) => (
  <Choice
    layout="beside"
    {...props}
    options={[
      [true, t("yes")],
      [false, t("no")],
    ]}
  />
);

interface FieldProps {
  label: string;
  value: string | undefined;
  onInput(text: string): unknown;
  type?: "text" | "tel" | "date" | "password" | "search";
  inputMode?: "decimal";
  hint?: string;
  problem?: string;
  maxLength?: number;
  min?: string;
  max?: string;
  /** Takes the focus when it appears. */
  focused?: boolean;
}

/** Autocomplete and spellcheck are off, so that the browser neither stores nor uploads what is typed. */
export function Field({
  label,
  value = "",
  onInput,
  hint,
  problem,
  type = "text",
  focused,
  ...rest
}: FieldProps) {
  const id = useId();
  useLayoutEffect(() => void (focused && document.getElementById(id)?.focus()), []);
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input
        id={id}
        {...({ type, maxLength: MAX_TEXT_LENGTH, ...rest } as object)}
        value={value}
        autocomplete="off"
        spellcheck={false}
        aria-invalid={Boolean(problem)}
        aria-describedby={`${id}-note`}
        onInput={(event) => onInput(event.currentTarget.value)}
      />
      <small id={`${id}-note`} class={problem ? "problem" : undefined}>
        {problem ?? hint}
      </small>
    </div>
  );
}

export const Form = ({ onSubmit, children }: { onSubmit(): unknown; children: ComponentChildren }) => (
  <form
    class="stack"
    onSubmit={(event) => {
      event.preventDefault();
      onSubmit();
    }}
  >
    {children}
  </form>
);
