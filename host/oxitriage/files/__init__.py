"""Reading and writing files: tables, dates, recordings, figures, the formula guard and atomic writes."""
