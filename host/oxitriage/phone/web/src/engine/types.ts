/** The engine's shapes, and names for some of their parts. */

import type { Form, Live, Verdict } from "../python-types";

export type * from "../python-types";

export const ACTIONS = SHIPPED.actions;

export type Answers = Verdict["answers"];
export type Answer = Answers[string];
export type Question = Form["questions"][number];
export type Grade = Live["grades"][number];
