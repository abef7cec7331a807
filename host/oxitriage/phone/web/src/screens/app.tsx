import { go, invitationLink, route } from "../navigation";
import { locks, practice, register, session } from "../session";
import { Backup } from "./backup";
import { ChildScreen } from "./child";
import { Enrol } from "./enrol";
import { Find } from "./find";
import { FollowUp } from "./follow-up";
import { Home } from "./home";
import { DetailsScreen, MergeScreen, MoveScreen, RegisterScreen } from "./identity";
import { Unlock, Welcome } from "./lock-screen";
import { OutcomeForm } from "./outcome";
import { PracticeHome } from "./practice";
import { RecordScreen } from "./record";
import { Sending } from "./sending";
import { Passcode, Settings } from "./settings";
import { Tasks } from "./tasks";
import { VisitScreen } from "./visit/visit";

const OF_CHILD = { child: ChildScreen, details: DetailsScreen, merge: MergeScreen };
const OF_VISIT = { record: RecordScreen, follow_up: FollowUp, move: MoveScreen, register: RegisterScreen };

export function App() {
  const [records, at] = [register.value, route.value];
  if (!records) return locks.value ? <Unlock locks={locks.value} /> : <Welcome />;
  if (at.screen === "visit") return <VisitScreen visit={at.visit} />;
  // The hub may have erased or merged the child who is on the screen. The home screen then shows.
  const card = "child" in at ? records.cards.value.get(at.child) : "id" in at && records.cardOfVisit(at.id);
  if (card && "child" in at) {
    const Shown = OF_CHILD[at.screen];
    return <Shown key={at.child} register={records} card={card} />;
  }
  if (card && at.screen === "outcome")
    return <OutcomeForm register={records} card={card} {...at} back={go(at.from)} />;
  if (card && "id" in at && at.screen !== "outcome") {
    const Shown = OF_VISIT[at.screen];
    return <Shown key={at.id} register={records} card={card} {...at} />;
  }

  const real = session.value;
  if (practice.value || !real) return <PracticeHome register={records} />;
  if (at.screen === "enrol" || invitationLink.value) return <Enrol session={real} />;
  if (at.screen === "find") return <Find register={records} />;
  if (at.screen === "tasks") return <Tasks register={records} />;
  if (at.screen === "sending") return <Sending register={records} />;
  if (at.screen === "backup") return <Backup session={real} />;
  if (at.screen === "settings") return <Settings register={records} />;
  if (at.screen === "passcode") return <Passcode session={real} />;
  return <Home register={records} />;
}
