"""The hub's folder and database: tables, migrations, the audit log and the backup file."""
