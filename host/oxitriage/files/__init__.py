"""Writing files: whole or not at all, with no draft left behind, and safe to open in a spreadsheet."""
