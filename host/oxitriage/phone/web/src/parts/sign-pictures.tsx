/** Drawings of the signs that are most often missed. They are animated in styles/signs.css. */

import { useState } from "preact/hooks";
import { t } from "../i18n";
import { Button } from "./controls";
import { Sheet } from "./notice";

/** Lying on the back, seen from the side. Only the lower chest differs. */
const Chest = ({ indrawn }: { indrawn?: boolean }) => (
  <>
    <path
      class={indrawn ? "skin chest indrawn" : "skin chest"}
      d="M34 92V66C44 52 54 52 62 54S76 56 82 54S108 50 116 66V92z"
    />
    <circle class="skin" cx="22" cy="72" r="19" />
    <path class="line" d="M13 67c1 3 4 3 5 0m7 0c1 3 4 3 5 0M3 93h114" />
    <path
      class={indrawn ? "arrow alarm" : "arrow"}
      d={indrawn ? "M72 16v24m-7-8 7 8 7-8" : "M72 38V14m-7 8 7-8 7 8"}
    />
  </>
);

const Pinch = ({ slow }: { slow?: boolean }) => (
  <>
    <path class={slow ? "skin fold slow" : "skin fold"} d="M40 74c14-4 14-34 20-34s6 30 20 34z" />
    <path class="skin" d="M4 96V80c30-10 82-10 112 0v16z" />
    <path class="skin fingers" d="M42 2v26l6 20c2 6 9 4 8-2l-2-20h12l-2 20c-1 6 6 8 8 2l6-20V2" />
  </>
);

const Foot = ({ pitted }: { pitted?: boolean }) => (
  <>
    <path
      class="skin"
      d={
        pitted
          ? "M8 4v50c-6 20-4 40 10 40h86c14 0 14-16 4-22C90 52 58 44 44 34V4"
          : "M12 4v54c-6 18-4 36 8 36h84c12 0 12-12 2-15C82 72 52 60 40 44V4"
      }
    />
    {pitted && <ellipse class="pit" cx="72" cy="63" rx="11" ry="6" />}
    <path class="skin thumb" d={`M62 ${pitted ? 14 : 18}v38c0 12 20 12 20 0v-38`} />
  </>
);

const Palm = ({ pale }: { pale?: boolean }) => (
  <>
    <path
      class="skin"
      d="M44 98c-10-8-18-24-26-36-4-8 5-13 10-6l8 10V18c0-8 12-8 12 0v26V10c0-8 13-8 13 0v34V14c0-8 12-8 12 0v32V26c0-8 12-8 12 0v44c0 12-3 20-7 28z"
    />
    <ellipse class={pale ? "palm pale" : "palm"} cx="61" cy="70" rx="20" ry="20" />
    <path class="crease" d="M46 62c10 4 22 2 32-2M48 68c8 4 10 10 10 18" />
  </>
);

const ArmMiddle = () => (
  <>
    <path class="skin" d="M30 18c0-16 32-16 32 0v52h44c12 0 12 22 0 22H44c-9 0-14-5-14-14z" />
    <path class="line" d="M18 8v82M13 8h10M13 90h10" />
    <path class="arrow" d="M100 49H68m8-7-8 7 8 7" />
    <path class="line" d="M13 49h49" />
  </>
);

const ArmTape = () => (
  <>
    <path class="skin" d="M40 2v86c0 12 38 12 38 0V2" />
    <g class="tape">
      <path fill="#b3130e" d="M76 32h14v18H76z" />
      <path fill="#ffc53d" d="M90 32h9v18h-9z" />
      <path fill="#136b34" d="M99 32h18v18H99z" />
    </g>
    <path class="paper line-edge" d="M38 32h42v18H38z" />
    <path class="line" d="M54 36h12v10H54zM60 22v8m0 22v8" />
  </>
);

const PAIRS = {
  indrawing: [<Chest key="no" />, <Chest key="yes" indrawn />],
  muac: [<ArmMiddle key="first" />, <ArmTape key="then" />],
  pinch: [<Pinch key="no" />, <Pinch key="yes" slow />],
  oedema: [<Foot key="no" />, <Foot key="yes" pitted />],
  pallor: [<Palm key="no" />, <Palm key="yes" pale />],
};

const SIGNS: Record<string, keyof typeof PAIRS | undefined> = {
  chest_indrawing: "indrawing",
  muac_mm: "muac",
  skin_pinch_very_slow: "pinch",
  skin_pinch_slow: "pinch",
  oedema: "oedema",
  severe_pallor: "pallor",
};

/** A link under a question, if there is a drawing for it. */
export function ShowSign({ name }: { name: string }) {
  const [open, setOpen] = useState(false);
  const sign = SIGNS[name];
  if (!sign) return null;
  const close = () => setOpen(false);
  return (
    <>
      <Button look="quiet" icon="practice" onClick={() => setOpen(true)}>
        {t("sign.show")}
      </Button>
      {open && (
        <Sheet
          title={t(`sign.${sign}`)}
          onClose={close}
          footer={<Button onClick={close}>{t("back")}</Button>}
        >
          <div class="pair signs">
            {(["left", "right"] as const).map((side, at) => (
              <figure key={side}>
                <svg class="picture" viewBox="0 0 120 100" aria-hidden="true">
                  {PAIRS[sign][at]}
                </svg>
                <figcaption>{t(`sign.${sign}.${side}`)}</figcaption>
              </figure>
            ))}
          </div>
          <p>{t(`sign.${sign}.how`)}</p>
        </Sheet>
      )}
    </>
  );
}
