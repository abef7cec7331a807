import { useState } from "preact/hooks";
import { t } from "../i18n";
import { go, goHome } from "../navigation";
import { Button, Field } from "../parts/controls";
import { ActionMark, aboutChild, nameOf, Row } from "../parts/rows";
import { Screen } from "../parts/screen";
import type { Register } from "../records/register";
import { search } from "../records/search";
import { ClockNotice } from "./notices";
import { startVisit } from "./visit/opening";

const SHOWN = 20;

export function Find({ register }: { register: Register }) {
  const [query, setQuery] = useState("");
  const found = search(register.newestFirst.value, query);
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
      <Field type="search" label={t("find.search")} value={query} onInput={setQuery} />
      <div class="card">
        {found.length === 0 && <p class="empty">{t(query ? "find.no_match" : "find.nobody")}</p>}
        {found.slice(0, SHOWN).map(({ child, action }) => (
          <Row
            key={child.id}
            lead={<ActionMark action={action} />}
            title={nameOf(child)}
            detail={aboutChild(child)}
            onClick={go({ screen: "child", child: child.id })}
          />
        ))}
      </div>
      {found.length > SHOWN && (
        <small class="centred">{t("find.more", { count: found.length - SHOWN })}</small>
      )}
    </Screen>
  );
}
