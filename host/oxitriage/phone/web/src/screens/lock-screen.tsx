/** The screens shown while the records are locked: first setup, unlocking and recovery. */

import { useSignal } from "@preact/signals";
import { useState } from "preact/hooks";
import { fromBase64 } from "../bytes";
import { UserError } from "../errors";
import { LANGUAGES, type Language, language, loadLanguage, t } from "../i18n";
import { invitationLink } from "../navigation";
import { Button, Choice, Field, Form } from "../parts/controls";
import { Icon } from "../parts/icon";
import { ErrorNotice, Notice, useTask } from "../parts/notice";
import { Screen } from "../parts/screen";
import { lockedBecause, recover, setUp, startPractice, unlock } from "../session";
import { download } from "../sharing";
import { isGuessable, type Locks, MIN_PASSCODE_LENGTH } from "../storage/keys";
import { ClockQuestion, OfflineNotice } from "./notices";

export function Languages() {
  const choose = async (chosen?: Language) => {
    if (!chosen) return;
    await loadLanguage(chosen);
    localStorage.setItem("language", chosen);
  };
  const options = Object.entries(LANGUAGES) as [Language, string][];
  return (
    <div class="stack tight">
      <Choice
        layout="unlabelled"
        label={t("language")}
        options={options}
        value={language()}
        onChange={choose}
      />
      {language() !== "en" && <small class="centred">{t("language.unreviewed")}</small>}
    </div>
  );
}

const Emblem = ({ icon }: { icon: "pulse" | "lock" }) => (
  <div class="emblem">
    <Icon name={icon} />
  </div>
);

/** Two fields for a new passcode. `chosen` throws unless it is strong enough and they match. */
export function useNewPasscode() {
  const [first, setFirst] = useState("");
  const [second, setSecond] = useState("");
  return {
    fields: (
      <>
        <Field
          type="password"
          label={t("passcode.new")}
          hint={t("passcode.hint", { count: MIN_PASSCODE_LENGTH })}
          value={first}
          onInput={setFirst}
        />
        <Field type="password" label={t("passcode.again")} value={second} onInput={setSecond} />
      </>
    ),
    chosen() {
      if (isGuessable(first)) throw new UserError("passcode.short", { count: MIN_PASSCODE_LENGTH });
      if (first !== second) throw new UserError("passcode.differ");
      return first;
    },
  };
}

type FirstScreen = "home" | "backup";

export function Welcome() {
  /** The screen that follows the choice of a passcode. */
  const choosing = useSignal<FirstScreen | null>(invitationLink.value === null ? null : "home");
  const choose = (screen: FirstScreen | null) => () => {
    choosing.value = screen;
  };
  if (choosing.value) return <FirstPasscode screen={choosing.value} back={choose(null)} />;
  const footer = (
    <>
      <Button look="primary" icon="practice" onClick={startPractice}>
        {t("welcome.practise")}
      </Button>
      <Button icon="lock" onClick={choose("home")}>
        {t("welcome.set_up")}
      </Button>
      <Button look="quiet" onClick={choose("backup")}>
        {t("backup.restore")}
      </Button>
    </>
  );
  return (
    <Screen title="oxitriage" footer={footer}>
      <Languages />
      <div class="hero">
        <Emblem icon="pulse" />
        <p>{t("welcome.purpose")}</p>
      </div>
      <OfflineNotice />
    </Screen>
  );
}

function FirstPasscode({ screen, back }: { screen: FirstScreen; back(): void }) {
  const [task, passcode] = [useTask(), useNewPasscode()];
  const [clockChecked, setClockChecked] = useState(false);
  if (!clockChecked) {
    return (
      <Screen title={t("welcome.set_up")} back={back}>
        <ClockQuestion onConfirm={() => setClockChecked(true)} />
      </Screen>
    );
  }
  return (
    <Screen title={t("passcode.choose")} back={back}>
      <p>{t("passcode.why")}</p>
      <Form onSubmit={() => task.run(async () => setUp(passcode.chosen(), { screen }))}>
        {passcode.fields}
        {task.outcome}
        <Button look="primary" disabled={task.busy}>
          {t("passcode.save")}
        </Button>
      </Form>
    </Screen>
  );
}

export function Unlock({ locks }: { locks: Locks }) {
  const task = useTask();
  const [passcode, setPasscode] = useState("");
  const [forgotten, setForgotten] = useState(false);
  if (forgotten) return <Recovery locks={locks} back={() => setForgotten(false)} />;
  return (
    <Screen title="oxitriage">
      <Languages />
      <div class="hero">
        <Emblem icon="lock" />
      </div>
      {lockedBecause.value && <Notice>{t(`locked.${lockedBecause.value}`)}</Notice>}
      <Form onSubmit={() => task.run(() => unlock(passcode))}>
        <Field type="password" label={t("passcode")} value={passcode} onInput={setPasscode} />
        {task.outcome}
        <Button look="primary" disabled={task.busy}>
          {t("locked.unlock")}
        </Button>
      </Form>
      <div class="pair">
        <Button look="quiet" onClick={() => setForgotten(true)}>
          {t("locked.forgot")}
        </Button>
        <Button look="quiet" onClick={startPractice}>
          {t("practice")}
        </Button>
      </div>
    </Screen>
  );
}

function Recovery({ locks: { recovery }, back }: { locks: Locks; back(): void }) {
  const [task, passcode] = [useTask(), useNewPasscode()];
  const [code, setCode] = useState("");
  return (
    <Screen title={t("locked.forgot")} back={back}>
      {recovery ? (
        <>
          <p>{t("recovery.how")}</p>
          <Form onSubmit={() => task.run(async () => recover(code, passcode.chosen()))}>
            <Field label={t("recovery.code")} value={code} onInput={setCode} />
            {passcode.fields}
            {task.outcome}
            <Button look="primary" disabled={task.busy}>
              {t("locked.unlock")}
            </Button>
          </Form>
          <RecoveryFile code={recovery.code} />
        </>
      ) : (
        <Notice tone="warning">{t("recovery.none")}</Notice>
      )}
    </Screen>
  );
}

export const RecoveryFile = ({ code }: { code: string }) => (
  <>
    <p>{t("recovery.by_file")}</p>
    <Button icon="save" onClick={() => download(new Blob([fromBase64(code)]), "recovery", "age")}>
      {t("recovery.save")}
    </Button>
  </>
);

export const FatalError = ({ error }: { error: UserError }) => (
  <Screen title="oxitriage">
    <ErrorNotice error={error} />
  </Screen>
);
