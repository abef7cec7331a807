"""The words by which a cohort's cell says yes, no, or nothing. All are in lower case."""

# As spreadsheets write them in English, French, Spanish, Portuguese and German.
_YES = "1 1.0 1,0 y yes t true oui vrai si sí sim verdadero ja wahr"
_NO = "0 0.0 0,0 n no f false non faux não falso nein falsch"
YES_NO = dict.fromkeys(_YES.split(), 1.0) | dict.fromkeys(_NO.split(), 0.0)

BLANKS = ["", "-", "--", ".", "?", "#n/a", "<na>", "n/a", "na", "nan", "nat", "null"]
