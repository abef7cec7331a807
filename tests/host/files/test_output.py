import errno
import shutil
import stat

import pytest

from oxitriage.errors import BadInput, Fault, cause_of
from oxitriage.files.output import Output, filling, write_together
from oxitriage.files.scratch import scratch_folder, sweep, sweep_everywhere
from tests.host.files.fault_injection import contents


def failing():
    yield "a start"
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_failure_keeps_the_earlier_file_and_writes_no_other(out):
    (old := out / "old.csv").write_text("earlier")
    with pytest.raises(Fault) as fault:
        write_together({Output(out / "new.csv"): "whole", Output.replacing(old, inputs=[]): failing()})
    assert str(fault.value) == (
        f"{old} is left as it was: no space left on device; {out / 'new.csv'} was not written."
    )
    assert (contents(out), old.read_text()) == (["old.csv"], "earlier")


def test_an_input_is_never_replaced_under_any_name(out):
    (table := out / "table.csv").write_text("data")
    (out / "soft.csv").symlink_to(table)
    (out / "hard.csv").hardlink_to(table)
    for name in ("table.csv", "../out/table.csv", "soft.csv", "hard.csv"):
        with pytest.raises(BadInput, match="one of this command's inputs"):
            Output.replacing(out / name, inputs=[None, "admission", table])


def test_replacing_keeps_a_link_and_the_permissions(out):
    (real := out / "real.csv").touch(0o600)
    (link := out / "link.csv").symlink_to(real)
    Output.replacing(link, inputs=[]).write("মা\r\n")
    assert (link.is_symlink(), stat.S_IMODE(real.stat().st_mode)) == (True, 0o600)
    assert real.read_bytes() == "মা\r\n".encode()


def test_a_file_that_appears_during_the_work_is_kept(out):
    output = Output(out / "a.csv")
    output.path.write_text("theirs")
    with pytest.raises(BadInput, match="already exists"):
        output.write("ours")
    assert (contents(out), output.path.read_text()) == (["a.csv"], "theirs")


def test_a_missing_input_is_not_blamed_on_the_output(out):
    with pytest.raises(FileNotFoundError), Output(out / "a.csv").draft():
        (out / "input.csv").read_text()


def test_a_folder_is_filled_only_by_a_whole_draft(out):
    def build(page):
        with filling(out, last="index") as draft:
            (draft / "parts").mkdir()
            (draft / "parts/page").write_text("".join(page))
            (draft / "index").write_text("index")

    build("first")
    with pytest.raises(Fault, match="is left as it was"):
        build(failing())
    assert (contents(out), (out / "parts/page").read_text()) == (["index", "parts", "parts/page"], "first")


def test_a_sweep_spares_a_draft_that_is_in_use(out, tmp_path):
    with scratch_folder(out) as scratch:
        sweep(out)
        sweep_everywhere()
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o700
    assert contents(out) == contents(tmp_path / "state/oxitriage/drafts") == []


def test_writing_needs_no_home(out, tmp_path):
    (tmp_path / "state").touch()
    sweep_everywhere()
    Output(out / "a").write("a")
    assert contents(out) == ["a"]


@pytest.mark.parametrize(
    "error",
    [
        OSError("No space left on device (os error 28)"),
        OSError("OSError: [Errno 28] No space left on device"),
        shutil.Error([("a", "b", "[Errno 28] No space left on device: 'a' -> 'b'")] * 9),
    ],
)
def test_the_cause_is_found_in_a_librarys_message(error):
    assert cause_of(error) == "no space left on device"


def test_analyze_writes_over_neither_its_input_nor_its_other_output(cli, out):
    cli("record", out / "a.oxi", "--simulate", "well", "--seconds", 5)
    recording = (out / "a.oxi").rename(out / "a.png")
    before = recording.read_bytes()
    assert "inputs" in cli("analyze", recording, "--plot", recording).err
    assert "same file" in cli("analyze", recording, "--samples", out / "b", "--readings", out / "b").err
    assert (contents(out), recording.read_bytes()) == (["a.png"], before)


def test_a_receipt_replaces_an_earlier_one_but_no_file_that_is_being_imported(cli, hub, phone, out):
    encrypted = phone.file()
    for name in ("a.age", "a.receipt.json"):
        (out / name).write_bytes(encrypted)
    for _ in range(2):
        assert cli("hub", "import", hub.folder, out / "a.age", out / "a.receipt.json").status == 0
    assert contents(out) == ["a.2.receipt.json", "a.age", "a.receipt.json", "a.receipt.receipt.json"]
    assert (out / "a.receipt.json").read_bytes() == encrypted
