"""The words by which a cohort's cell says yes, no, or nothing. All are in lower case."""

# As spreadsheets write them in English, French, Spanish, Portuguese, German and Bengali, and as REDCap
# labels a checkbox.
_YES = "1 1.0 1,0 y yes t true oui vrai si sí sim verdadero ja wahr হ্যাঁ checked coché"
_NO = "0 0.0 0,0 n no f false non faux não falso nein falsch না unchecked décoché"
YES_NO = dict.fromkeys(_YES.split(), 1.0) | dict.fromkeys([*_NO.split(), "non coché"], 0.0)

BLANKS = ["", "-", "--", ".", "?", "#n/a", "<na>", "n/a", "na", "nan", "nat", "null"]
# A form's answers for "not known", which must never count as "no" or as a category.
BLANKS += ["unknown", "not known", "do not know", "don't know", "don\u2019t know", "dont know"]
BLANKS += ["inconnu", "inconnue", "ne sait pas", "je ne sais pas", "nsp", "জানি না"]
