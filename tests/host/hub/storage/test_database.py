from oxitriage.hub.storage.database import Database


def test_rows_that_a_reader_kept_in_the_log_are_gone_after_the_next_writes(tmp_path):
    database = Database.in_file(tmp_path / "hub.sqlite3")

    def write(statement):
        with database.writing() as connection:
            connection.exec_driver_sql(statement)

    def is_on_disk():
        return any(b"Zzerased" in path.read_bytes() for path in tmp_path.iterdir())

    write("CREATE TABLE names (name)")
    write("INSERT INTO names VALUES (zeroblob(100000)), ('Zzerased')")
    with database.reading() as reader:
        reader.exec_driver_sql("SELECT count(*) FROM names").all()
        write("DELETE FROM names")
        database.scrub()
        assert is_on_disk()
    for _ in range(2):
        write("INSERT INTO names VALUES ('another')")
    assert not is_on_disk()
    database.close()
