/** The session: locked, unlocked or in practice. The key and the decrypted data exist only while unlocked. */

import { batch, computed, effect, signal, untracked } from "@preact/signals";
import { pause } from "./calendar";
import { engineState } from "./engine/engine";
import { asUserError, UserError } from "./errors";
import { packWording } from "./i18n";
import { type Route, route } from "./navigation";
import { recoveryLock } from "./programme/enrolment";
import { canSwitchPack, refreshForms, switchPack } from "./programme/packs";
import { sync } from "./programme/sync";
import { noteTime, trustClock } from "./records/clock";
import { Register } from "./records/register";
import { upToDate } from "./records/released";
import { database, secureStorage, writeWithReserve } from "./storage/database";
import { keyByPasscode, keyByRecoveryCode, type Locks, newKey, wrapKey } from "./storage/keys";
import { EncryptedVault, MemoryVault, tabs } from "./storage/vault";
import type { OpenVisit } from "./visit/open-visit";

const IDLE_MS = 5 * 60_000;
const SYNC_EVERY_MS = 10 * 60_000;
const GUESSES_BEFORE_DELAY = 5;

export interface Session {
  register: Register;
  key: CryptoKey;
  ended: AbortController;
}

/** Null until a passcode has been chosen. */
export const locks = signal<Locks | null>(null);
export const session = signal<Session | null>(null);
export const practice = signal<Register | null>(null);
export const lockedBecause = signal<"idle" | "other_tab" | null>(null);
/** Why the lists are not up to date. */
export const readingError = signal<UserError | null>(null);
export const register = computed(() => practice.value ?? session.value?.register);

/** A visit that could not be stored when the app locked. It stays in memory until the next unlock. */
let unsavedVisit: OpenVisit | undefined;

export async function readLocks(): Promise<Locks | null> {
  locks.value = (await (await database).get("locks", "locks")) ?? null;
  return locks.value;
}

/** First setup. The worker has just confirmed the clock. */
export async function setUp(passcode: string, firstScreen: Route) {
  const key = await newKey();
  const first = { passcode: await wrapKey(passcode, key) };
  // Another tab may have got there first, and its key must never be replaced.
  if (await readLocks()) throw new UserError("trouble.other_tab");
  await writeWithReserve(async () => void (await (await database).add("locks", first, "locks")));
  await begin(key, { clockChecked: true, firstScreen });
}

export async function unlock(passcode: string) {
  const wrong = Number(localStorage.getItem("wrong passcodes"));
  if (wrong >= GUESSES_BEFORE_DELAY) await pause(1000 * Math.min(30, 2 ** (wrong - GUESSES_BEFORE_DELAY)));
  const key = await keyByPasscode(await storedLocks(), passcode).catch((error) => {
    localStorage.setItem("wrong passcodes", String(wrong + 1));
    throw error;
  });
  await begin(key);
}

export async function recover(code: string, passcode: string) {
  const key = await keyByRecoveryCode(await storedLocks(), code);
  const opened = await Register.open(await EncryptedVault.takeOver(key));
  const { programme } = opened.settings.value;
  // The code has now been spoken aloud, so it is replaced.
  const renewed = {
    passcode: await wrapKey(passcode, key),
    recovery: programme && (await recoveryLock(programme, key)),
  };
  await opened.change((change) => {
    change.locks = renewed;
  });
  await begin(key);
}

export async function changePasscode({ register }: Session, old: string, passcode: string) {
  const lock = await wrapKey(passcode, await keyByPasscode(await storedLocks(), old));
  await register.change(async (change) => {
    change.locks = { ...(await storedLocks()), passcode: lock };
  });
}

const storedLocks = async () => (await readLocks()) ?? Promise.reject(new UserError("trouble.no_storage"));

async function begin(
  key: CryptoKey,
  { clockChecked = false, firstScreen = { screen: "home" } as Route } = {},
) {
  const opened = await Register.open(await EncryptedVault.takeOver(key));
  if (clockChecked)
    await trustClock(opened).catch(() => {
      // Not saved, so the home screen will ask about the clock again.
    });
  await readLocks();
  localStorage.removeItem("wrong passcodes");
  touched();
  batch(() => {
    session.value = { register: opened, key, ended: new AbortController() };
    lockedBecause.value = null;
    if (unsavedVisit) unsavedVisit.register = opened;
    route.value = unsavedVisit ? { screen: "visit", visit: unsavedVisit } : firstScreen;
    unsavedVisit?.save();
    unsavedVisit = undefined;
  });
  Promise.allSettled([noteTime(opened), secureStorage(), refreshForms(opened)]);
  betweenVisits();
}

export async function lock(because: typeof lockedBecause.value = null) {
  const open = route.value.screen === "visit" ? route.value.visit : undefined;
  const real = open?.register === session.value?.register;
  session.value?.ended.abort();
  batch(() => {
    session.value = practice.value = null;
    lockedBecause.value = because;
    route.value = { screen: "home" };
  });
  await open?.suspend();
  if (real && open?.saveError.value && open.saveError.value.key !== "trouble.other_tab") unsavedVisit = open;
  await readLocks();
}

/** Work that is deferred until a visit ends: switching packs, and syncing. */
export async function betweenVisits() {
  if (session.value)
    await switchPack(session.value.register).catch(() => {
      // The switch is retried after the next visit.
    });
  send();
}

export async function send() {
  if (session.value) await sync(session.value.register, session.value.ended.signal);
}

export async function startPractice() {
  const scratch = await Register.open(new MemoryVault());
  scratch.pack.value = session.value?.register.pack.value ?? null;
  await trustClock(scratch);
  practice.value = scratch;
  route.value = { screen: "find" };
}

export async function endPractice() {
  if (route.value.screen === "visit") await route.value.visit.discard();
  batch(() => {
    practice.value = null;
    route.value = { screen: "home" };
  });
}

// Two clocks: the monotonic one stops while the phone sleeps, and the wall clock can be set back.
let touchedAt = [0, 0] as [wall: number, steady: number];

function touched() {
  lockIfIdle();
  touchedAt = [Date.now(), performance.now()];
}

function lockIfIdle() {
  const idle = Math.max(Date.now() - touchedAt[0], performance.now() - touchedAt[1]);
  if (session.value && idle > IDLE_MS) lock("idle");
}

for (const kind of ["pointerdown", "keydown", "input"]) addEventListener(kind, touched, { capture: true });
addEventListener("visibilitychange", lockIfIdle);
setInterval(lockIfIdle, 5000);

addEventListener("appinstalled", secureStorage); // Chrome may grant persistence once installed.
addEventListener("online", send);
setInterval(send, SYNC_EVERY_MS);
tabs.onmessage = () => (session.value ? lock("other_tab") : readLocks());

const updateCards = (records: Register) =>
  untracked(() => upToDate(records))
    .then(() => null, asUserError)
    .then((error) => {
      // Locking does not stop a long conversion. It fails once the next session has taken the storage over.
      if (records === register.value) readingError.value = error;
    });

// Once at unlocking, and then after each change, but not so as to restart a Python that keeps failing.
effect(() => void (register.value && updateCards(register.value)));
effect(() => {
  if (register.value?.version.value !== undefined && engineState.value === "ready")
    updateCards(register.value);
});

effect(() => {
  if (session.value && canSwitchPack(session.value.register)) untracked(betweenVisits);
});

effect(() => {
  const current = (register.value?.form.value ?? SHIPPED.form).wording;
  const earlier = register.value?.settings.value.earlier_wording ?? {};
  const before = packWording.peek();
  if (current !== before.current || earlier !== before.earlier) packWording.value = { current, earlier };
});
