"""The dashboard's names for kinds of visit, for fields, and for the codes that are stored in visits."""

from oxitriage.hub.languages import N_, Labels, translated

KIND_NAMES = Labels(
    refer=N_("Referred"),
    review=N_("For review"),
    home=N_("Home care"),
    hypoxaemia=N_("SpO₂ under 90%%"),
    low_oxygen=N_("SpO₂ 90 to 93%%"),
    no_spo2=N_("No SpO₂"),
    hypoxaemia_not_referred=N_("SpO₂ under the pack's limit, not referred"),
    waiting=N_("Not yet due"),
    due=N_("Call due"),
    overdue=N_("Overdue"),
    lost=N_("Lost"),
    done=N_("Followed up"),
    admission=N_("Needed admission"),
    admission_not_referred=N_("Needed admission, not referred"),
    died=N_("Died"),
    clock_doubtful=N_("Doubtful clock"),
    simulated=N_("Simulated"),
)

FIELD_NAMES = Labels(
    name=N_("Name"),
    born_on=N_("Date of birth"),
    sex=N_("Sex"),
    caregiver=N_("Caregiver"),
    telephone=N_("Telephone"),
    village=N_("Village"),
    known_on=N_("Date of the follow-up"),
    admitted=N_("Admitted"),
    admitted_on=N_("Date of admission"),
    stayed_over_24h=N_("Stayed over 24 hours"),
    admission_refused=N_("Admission advised, and refused"),
    transferred=N_("Transferred for admission"),
    died=N_("Died"),
    died_on=N_("Date of death"),
    malaria_lab=N_("Laboratory: malaria"),
    stool_lab=N_("Laboratory: stool"),
    ebola_lab=N_("Laboratory: Ebola"),
)

# fmt: off
CODES = (
    # Answers.
    N_("yes"), N_("no"), N_("female"), N_("male"), N_("positive"), N_("negative"), N_("viral"), N_("other"),
    N_("at once"), N_("later"), N_("action"),
    # Who wrote an entry, and how a call ended.
    N_("worker"), N_("office"), N_("hub"), N_("reached"), N_("no answer"), N_("unreachable"), N_("give up"),
    # Where a measurement came from, and why one was not made.
    N_("probe"), N_("typed"), N_("taps"), N_("count"), N_("earlier"),
    N_("child upset"), N_("no probe"), N_("no signal"), N_("too urgent"),
    # Why a medicine was not given.
    N_("allergy"), N_("out of stock"), N_("refused"), N_("taking"),
    # Why there was no reading.
    N_("starting"), N_("no finger"), N_("too bright"), N_("gap"), N_("weak pulse"), N_("motion"),
    N_("unclear pulse"), N_("not a pulse"), N_("two rhythms"), N_("upside down"), N_("implausible"),
    N_("red dark"), N_("infrared dark"), N_("offset step"), N_("too faint"), N_("swapped"), N_("too short"),
    N_("unsteady"), N_("no curve"), N_("one channel"), N_("no reading"),
    # The diarrhoea model's study sites.
    N_("Gambia"), N_("Mali"), N_("Mozambique"), N_("Kenya"), N_("India"), N_("Bangladesh"), N_("Pakistan"),
    # The shipped models' outcomes, which their files give in English.
    N_("Needing hospital admission: a stay of over 24 hours, admission within a week, refused admission, "
       "or transfer"),
    N_("Death within 91 days"), N_("Death of a patient with confirmed Ebola"),
    N_("A positive rapid test for malaria"), N_("Diarrhoea whose only cause is a virus"),
    N_("The outcome that it was recalibrated to, which its file does not record"),
)
# fmt: on


def words(code: object) -> str:
    """A stored code in words. One that is not in the catalogues, such as a pack's own, stays English."""
    return translated(str(code).replace("_", " "))
