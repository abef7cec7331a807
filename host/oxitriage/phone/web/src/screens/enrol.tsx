import { useEffect, useRef, useState } from "preact/hooks";
import { pause } from "../calendar";
import { asUserError, UserError } from "../errors";
import { t } from "../i18n";
import { goHome, invitationLink, route } from "../navigation";
import { Button, Field, Form } from "../parts/controls";
import { ErrorNotice, Notice, useTask } from "../parts/notice";
import { Facts } from "../parts/rows";
import { Screen } from "../parts/screen";
import {
  enrol,
  type Invitation,
  isSameProgramme,
  MAX_LINK_LENGTH,
  readInvitation,
} from "../programme/enrolment";
import { readLocks, type Session, send } from "../session";

const SCAN_INTERVAL_MS = 200;

const setLink = (link: string | null) => {
  invitationLink.value = link;
};

function leave() {
  goHome();
  setLink(null);
}

export function Enrol({ session }: { session: Session }) {
  const link = invitationLink.value;
  const [read, setRead] = useState<Invitation | UserError>();
  const [pasted, setPasted] = useState("");
  const [scanning, setScanning] = useState(false);
  useEffect(() => {
    setScanning(false);
    if (link) readInvitation(link).catch(asUserError).then(setRead);
  }, [link]);
  if (read && !(read instanceof UserError)) return <Confirm session={session} invitation={read} />;
  return (
    <Screen title={t("enrol.title")} back={leave}>
      <p>{t("enrol.how")}</p>
      <ErrorNotice error={read} />
      {scanning ? (
        <Scanner />
      ) : (
        <Button look="primary" icon="scan" onClick={() => setScanning(true)}>
          {t("enrol.scan")}
        </Button>
      )}
      <Form onSubmit={() => setLink(pasted)}>
        <Field label={t("enrol.paste")} maxLength={MAX_LINK_LENGTH} value={pasted} onInput={setPasted} />
        <Button icon="next" disabled={!pasted}>
          {t("next")}
        </Button>
      </Form>
    </Screen>
  );
}

/** Many cheap phones' camera apps read no QR codes. */
function Scanner() {
  const video = useRef<HTMLVideoElement>(null);
  const [error, setError] = useState<UserError>();
  useEffect(() => {
    const stop = new AbortController();
    if (video.current)
      scan(video.current, stop.signal).then(
        (text) => text && setLink(text),
        () => setError(new UserError("enrol.no_camera")),
      );
    return () => stop.abort();
  }, []);
  return error ? <ErrorNotice error={error} /> : <video ref={video} class="viewfinder" muted playsInline />;
}

async function scan(video: HTMLVideoElement, stop: AbortSignal): Promise<string | undefined> {
  const { decodeQR } = await import("qr/decode.js");
  const camera = await navigator.mediaDevices.getUserMedia({
    video: { facingMode: "environment", width: 1280 },
  });
  try {
    video.srcObject = camera;
    await video.play();
    const { videoWidth: width, videoHeight: height } = video;
    const frame = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    while (frame && !stop.aborted) {
      frame.drawImage(video, 0, 0);
      try {
        return decodeQR(frame.getImageData(0, 0, width, height));
      } catch {
        await pause(SCAN_INTERVAL_MS); // No code is in view yet.
      }
    }
  } finally {
    for (const track of camera.getTracks()) track.stop();
  }
}

/** Anybody can make an enrolment link, so always ask for confirmation. */
function Confirm({ session: { register, key }, invitation }: { session: Session; invitation: Invitation }) {
  const task = useTask();
  const present = register.settings.value.programme;
  const join = async () => {
    await enrol(register, key, invitation);
    await readLocks();
    route.value = { screen: "sending" };
    setLink(null);
    send();
  };
  const footer = (
    <>
      {task.outcome}
      <Button look="primary" icon="check" disabled={task.busy} onClick={() => task.run(join)}>
        {t("enrol.join")}
      </Button>
      <Button onClick={leave}>{t("cancel")}</Button>
    </>
  );
  return (
    <Screen title={t("enrol.title")} back={leave} footer={footer}>
      <Facts
        facts={[
          [t("enrol.programme"), invitation.name],
          [t("enrol.worker"), invitation.worker],
          [t("enrol.hub"), invitation.hub ? new URL(invitation.hub).host : t("enrol.files_only")],
        ]}
      />
      <Notice>{t("enrol.means")}</Notice>
      {present && isSameProgramme(present, invitation) && present.worker !== invitation.worker && (
        <Notice tone="bad">{t("enrol.colleague", { name: present.worker })}</Notice>
      )}
      {present && !isSameProgramme(present, invitation) && (
        <Notice tone="bad">{t("enrol.another", { name: present.name })}</Notice>
      )}
    </Screen>
  );
}
