"""Why there is no reading, and the one thing to do about it."""

from enum import StrEnum


class Reason(StrEnum):
    """The values are stored in recordings and visits, and key the translated advice."""

    STARTING = "starting"
    NO_FINGER = "no_finger"
    TOO_BRIGHT = "too_bright"
    GAP = "gap"
    WEAK_PULSE = "weak_pulse"
    MOTION = "motion"
    UNCLEAR_PULSE = "unclear_pulse"
    NOT_A_PULSE = "not_a_pulse"
    TWO_RHYTHMS = "two_rhythms"
    UPSIDE_DOWN = "upside_down"
    IMPLAUSIBLE = "implausible"
    RED_DARK = "red_dark"
    INFRARED_DARK = "infrared_dark"
    OFFSET_STEP = "offset_step"
    TOO_FAINT = "too_faint"
    SWAPPED = "swapped"
    TOO_SHORT = "too_short"
    UNSTEADY = "unsteady"  # Only in stored visits.
    NO_CURVE = "no_curve"
    ONE_CHANNEL = "one_channel"

    @property
    def advice(self) -> str:
        return _ADVICE[self]


_ADVICE = {
    Reason.STARTING: "Hold still for a few seconds.",
    Reason.NO_FINGER: "Put the probe on a finger or toe.",
    Reason.TOO_BRIGHT: "Cover the probe from the light.",
    Reason.GAP: "Samples are being lost: move closer to the probe, or check its cable.",
    Reason.WEAK_PULSE: "Warm the hand or foot.",
    Reason.MOTION: "Keep the hand or foot still.",
    Reason.UNCLEAR_PULSE: "Move the probe to another finger or toe.",
    Reason.NOT_A_PULSE: "This is a lamp or shaking, not a pulse: put the probe flat on the skin.",
    Reason.IMPLAUSIBLE: "Blood cannot give this reading: have the probe checked.",
    Reason.TWO_RHYTHMS: "Stop patting or rocking the child.",
    Reason.UPSIDE_DOWN: "The wave is upside down: if it is raw light, name it ir or red.",
    Reason.RED_DARK: "The red light is dark: try a thinner finger or toe, then have the probe checked.",
    Reason.INFRARED_DARK: "The infrared light is dark: have the probe checked.",
    Reason.OFFSET_STEP: "One light's level jumped and its pulse did not, so there is no SpO2 after that: "
    "have the probe checked.",
    Reason.TOO_FAINT: "The pulse is too small a share of the light to be real: "
    "warm the hand or foot, then have the probe checked.",
    Reason.SWAPPED: "If the child looks well, red and infrared may be swapped: have the probe checked.",
    Reason.TOO_SHORT: "Measure for longer.",
    Reason.UNSTEADY: "The readings keep changing: calm the child and measure again.",
    Reason.NO_CURVE: "SpO2 needs the device's calibration curve.",
    Reason.ONE_CHANNEL: "SpO2 needs both red and infrared light.",
}
