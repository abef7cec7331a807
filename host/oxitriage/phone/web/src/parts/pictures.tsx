import { useEffect, useRef } from "preact/hooks";

/** The probe's clip on a big toe. */
export const ProbeOnToe = () => (
  <svg class="picture" viewBox="0 0 240 120" aria-hidden="true">
    <path
      class="skin"
      d="M30 0v50c0 14-10 24-10 38 0 12 8 18 20 18h100c12 0 14-6 26-6h14V82c-8 0-18-1-28-4-28-8-52-18-68-38V0"
    />
    <path class="line" d="M140 106c-4-3-3-8 2-8m10 5c-4-3-3-8 2-8" />
    <rect class="solid" x="166" y="74" width="34" height="34" rx="9" />
    <path class="line" d="M200 91c24 0 12-50 32-62" />
    <circle class="lamp" cx="183" cy="91" r="5" />
  </svg>
);

/** Where on the probe's label the passkey is. */
export const ProbeLabel = () => (
  <svg class="picture" viewBox="0 0 240 90" aria-hidden="true">
    <rect class="solid" x="40" y="2" width="160" height="86" rx="14" />
    <rect class="paper" x="54" y="14" width="132" height="62" rx="5" />
    <path class="line" d="M68 28h60" />
    <rect class="ring" x="63" y="40" width="114" height="28" rx="8" />
    {[0, 1, 2, 3, 4, 5].map((digit) => (
      <circle key={digit} class="solid" cx={80 + 16 * digit} cy="54" r="4.5" />
    ))}
  </svg>
);

/** A child whose belly moves at this rate. The motion is essential, so it ignores prefers-reduced-motion. */
export function BreathingChild({ perMinute }: { perMinute: number }) {
  const belly = useRef<SVGPathElement>(null);
  useEffect(() => {
    const breath = ["scaleY(0.72)", "scaleY(1.12)", "scaleY(0.72)"].map((transform) => ({
      transform,
      easing: "ease-in-out",
    }));
    const animation = belly.current?.animate(breath, { duration: 60_000 / perMinute, iterations: Infinity });
    return () => animation?.cancel();
  }, [perMinute]);
  return (
    <svg class="picture breathing" viewBox="0 20 240 92" aria-hidden="true">
      <path class="skin" d="M170 104V80l22-14c6-4 12-2 16 3l14 22h8c6 0 7 13 0 13z" />
      <path ref={belly} class="belly" d="M66 104V76c12-20 36-34 60-34s46 16 54 36v26z" />
      <circle class="skin" cx="42" cy="72" r="32" />
      <path
        class="line"
        d="M27 68c2 4 7 4 9 0m12 0c2 4 7 4 9 0M37 83c3 3 7 3 10 0M42 40c-6 4-4 11 2 10M4 105h232"
      />
    </svg>
  );
}
