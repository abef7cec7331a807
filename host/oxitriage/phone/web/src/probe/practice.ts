/** Plays back what the real firmware sent for a simulated child, so that practice runs the real signal code. */

import { fromBase64 } from "../bytes";
import type { Link } from "./link";

export type PracticeName = "well" | "pneumonia" | "wriggling" | "long_cough" | "fever";

export interface PracticeChild {
  breaths_per_min: number;
  slice_s: number;
  slices: string[];
}

export const practiceChild = async (name: PracticeName): Promise<PracticeChild> =>
  (await fetch(`practice/${SHIPPED.practice[name]?.recording}.json`)).json();

export async function practiceLink(name: PracticeName): Promise<Link> {
  const { slices, slice_s } = await practiceChild(name);
  let timer: number | undefined;
  return {
    simulated: true,
    async open(listener) {
      const began = performance.now();
      let sent = 0;
      timer = setInterval(() => {
        const due = (performance.now() - began) / 1000 / slice_s;
        for (; sent < Math.min(due, slices.length); sent++) listener.received(fromBase64(slices[sent] ?? ""));
      }, 1000 * slice_s);
    },
    write: async () => {},
    close: async () => clearInterval(timer),
  };
}
