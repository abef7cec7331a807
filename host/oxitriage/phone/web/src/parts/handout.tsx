import type { ComponentChildren } from "preact";
import { t } from "../i18n";
import { share } from "../sharing";
import { Button } from "./controls";
import { useTask } from "./notice";
import { Screen } from "./screen";

interface Props {
  title: string;
  back(): void;
  /** What is shared. The children are what is printed. */
  text: string;
  image?(): Promise<Blob>;
  children: ComponentChildren;
}

/** A page that leaves with the family, on paper or as a message. */
export function Handout({ title, back, text, image, children }: Props) {
  const task = useTask();
  const send = async () => ((await share(text, await image?.())) === "copied" ? t("note.copied") : undefined);
  const footer = (
    <>
      {task.outcome}
      <div class="pair">
        <Button icon="print" onClick={() => print()}>
          {t("note.print")}
        </Button>
        <Button look="primary" icon="send" onClick={() => task.run(send)}>
          {t("note.share")}
        </Button>
      </div>
    </>
  );
  return <Screen {...{ title, back, footer }}>{children}</Screen>;
}
