import { route } from "../../navigation";
import type { Register } from "../../records/register";
import type { Draft } from "../../visit/draft";
import { OpenVisit } from "../../visit/open-visit";

export function openVisit(register: Register, draft: Draft) {
  const visit = new OpenVisit(register, draft);
  visit.save();
  route.value = { screen: "visit", visit };
}
