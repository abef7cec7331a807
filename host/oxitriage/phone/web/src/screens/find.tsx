import { useState } from "preact/hooks";
import { t } from "../i18n";
import { go, goHome } from "../navigation";
import { Button, Field } from "../parts/controls";
import { ActionMark, aboutChild, joinWithDots, nameOf, Row } from "../parts/rows";
import { Screen } from "../parts/screen";
import type { Card } from "../records/card";
import type { Register } from "../records/register";
import type { Child } from "../records/visit";
import type { Draft } from "../visit/draft";
import { ClockNotice } from "./notices";
import { openVisit, startVisit } from "./visit/opening";

const SHOWN = 20;

export function Find({ register }: { register: Register }) {
  const [query, setQuery] = useState("");
  const found = register.search.find(
    [...register.unfinishedFirstVisits.value, ...register.newestFirst.value],
    query,
  );
  const open = (listed: Card | Draft) =>
    "visits" in listed ? go({ screen: "child", child: listed.child.id })() : openVisit(register, listed);
  const name = /\p{L}/u.test(query) ? query.trim() : "";
  const footer = (
    <Button
      look="primary"
      icon="plus"
      onClick={() => startVisit(register, { id: crypto.randomUUID(), name })}
    >
      {t("find.new_child")}
    </Button>
  );
  return (
    <Screen title={t("find.title")} back={goHome} footer={footer}>
      <ClockNotice register={register} />
      <Found {...{ query, setQuery, found, open }} />
    </Screen>
  );
}

/** Picks another child than this one. Until she types, the likely duplicates come first. */
export function ChildFinder({
  register,
  besides,
  onChoose,
}: {
  register: Register;
  besides: Child;
  onChoose(child: Child): void;
}) {
  const [query, setQuery] = useState("");
  const others = register.newestFirst.value.filter(({ child }) => child.id !== besides.id);
  const found = query
    ? register.search.find(others, query)
    : [...new Set([...register.search.nearMatches(others, besides), ...others])];
  return <Found {...{ query, setQuery, found }} open={({ child }) => onChoose(child)} />;
}

interface FoundProps {
  query: string;
  setQuery(query: string): void;
  found: (Card | Draft)[];
  open(listed: Card | Draft): void;
}

const Found = ({ query, setQuery, found, open }: FoundProps) => (
  <>
    <Field type="search" label={t("find.search")} value={query} onInput={setQuery} />
    <div class="card">
      {found.length === 0 && <p class="empty">{t(query ? "find.no_match" : "find.nobody")}</p>}
      {found.slice(0, SHOWN).map((listed) => {
        const card = "visits" in listed ? listed : undefined;
        const last = card?.visits.at(-1);
        return (
          <Row
            key={"id" in listed ? listed.id : listed.child.id}
            {...(last ? { lead: <ActionMark {...last} /> } : { icon: "edit" })}
            title={nameOf(listed.child)}
            detail={joinWithDots(
              !card && t("home.unfinished"),
              card?.died && t("story.died"),
              aboutChild(listed.child),
            )}
            onClick={() => open(listed)}
          />
        );
      })}
    </div>
    {found.length > SHOWN && <small class="centred">{t("find.more", { count: found.length - SHOWN })}</small>}
  </>
);
