import { invitationLink, route } from "../navigation";
import { locks, practice, register, session } from "../session";
import { Backup } from "./backup";
import { CallScreen, Calls } from "./calls";
import { ChildScreen } from "./child";
import { Enrol } from "./enrol";
import { Find } from "./find";
import { Home } from "./home";
import { Unlock, Welcome } from "./lock-screen";
import { PracticeHome } from "./practice";
import { RecordScreen } from "./record";
import { Sending } from "./sending";
import { Passcode, Settings } from "./settings";
import { VisitScreen } from "./visit/visit";

export function App() {
  const [records, at] = [register.value, route.value];
  if (!records) return locks.value ? <Unlock locks={locks.value} /> : <Welcome />;
  // The hub may have erased the child whose visit is on the screen.
  const exists = (id: string) => records.cards.value.has(id);
  if (at.screen === "visit") return <VisitScreen visit={at.visit} />;
  if (at.screen === "child") return <ChildScreen register={records} id={at.child} />;
  if (at.screen === "record" && exists(at.id)) return <RecordScreen register={records} {...at} />;
  if (at.screen === "call" && exists(at.id)) return <CallScreen register={records} {...at} />;

  const real = session.value;
  if (practice.value || !real) return <PracticeHome register={records} />;
  if (at.screen === "enrol" || invitationLink.value) return <Enrol session={real} />;
  if (at.screen === "find") return <Find register={records} />;
  if (at.screen === "calls") return <Calls register={records} />;
  if (at.screen === "sending") return <Sending register={records} />;
  if (at.screen === "backup") return <Backup session={real} />;
  if (at.screen === "settings") return <Settings register={records} />;
  if (at.screen === "passcode") return <Passcode session={real} />;
  return <Home register={records} />;
}
