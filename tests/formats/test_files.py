import io
import os
import sys
from pathlib import Path

import pytest

import mdpdsl
from mdpdsl.formats.files import read_source, write_atomically
from tests.formats.models import refusal, values

SPEC = "discount 1/2\nstates a\ntransitions:\n    a, go -> a reward 1\n"
CSV = "state,action,next_state,probability,reward\na,go,a,1,1\n"
CASSANDRA = "# one state\ndiscount: 0.5\nvalues: reward\nstates: 1\nactions: 1\nT: 0 identity\nR: * : * : * 1\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_marks_and_line_ends_are_dropped():
    Path("a").write_bytes("\ufeffé\r\nb\rc".encode())
    assert read_source("a").text == "é\nb\nc"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named(encoding):
    Path("a").write_bytes("café".encode(encoding))
    assert "a is not UTF-8 text: line 1" in refusal(read_source, "a")


def test_unreadable_files_give_the_cause():
    assert "cannot read a.mdp: no such file" in refusal(mdpdsl.load, "a.mdp")
    assert "is a directory" in refusal(mdpdsl.load, ".")
    assert "use loads" in refusal(mdpdsl.load, SPEC)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_never_overwritten(link):
    Path("in").write_text("mine")
    link("in", "out")
    assert "would overwrite the input" in refusal(write_atomically, "out", "new", ["in"])
    assert Path("in").read_text() == "mine"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    Path("out").write_text("old")
    monkeypatch.setattr(Path, "replace", full)
    assert "no space left" in refusal(write_atomically, "out", "new")
    assert os.listdir() == ["out"] and Path("out").read_text() == "old"


def test_permissions_and_links_are_kept():
    Path("plain").touch()
    Path("private").touch(0o600)
    os.symlink("private", "link")
    write_atomically("link", "new")
    write_atomically("fresh", b"new")
    assert Path("link").is_symlink() and Path("private").read_text() == "new"
    assert os.stat("private").st_mode & 0o777 == 0o600
    assert os.stat("fresh").st_mode == os.stat("plain").st_mode


def test_devices_are_written_in_place(capfd):
    write_atomically("/dev/stdout", "shown")
    write_atomically(os.devnull, "lost")
    assert capfd.readouterr().out == "shown"
    assert Path(os.devnull).is_char_device()


@pytest.mark.parametrize(("name", "text"), [("a.MDP", SPEC), ("a.txt", SPEC), ("a.CSV", CSV), ("a.mdp", CASSANDRA)])
def test_the_format_is_found_from_a_file_or_from_standard_input(name, text, monkeypatch):
    Path(name).write_text(text)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    for model in mdpdsl.load(Path(name), discount=0.75), mdpdsl.load("-", discount="3/4"):
        assert values(model) == [4]


def test_a_spec_with_a_stray_colon_is_not_taken_for_cassandra():
    assert "Cassandra" not in refusal(mdpdsl.loads, SPEC.replace("discount", "discount:"))


def test_options_that_a_format_cannot_use_are_refused():
    Path("a.csv").write_text(CSV)
    assert "cannot set p: a CSV model has no constants" in refusal(mdpdsl.load, "a.csv", {"p": 1}, discount=0.5)
    assert "--terminal is for CSV" in refusal(mdpdsl.load, "example:forest", terminal=["a"])
    assert "discount" in refusal(mdpdsl.load, "a.csv")


def test_saving_never_replaces_the_spec_that_was_loaded():
    Path("a.mdp").write_text(SPEC)
    assert "would overwrite" in refusal(mdpdsl.convert, "a.mdp", "./a.mdp")
    assert "would overwrite" in refusal(mdpdsl.save, mdpdsl.load("a.mdp"), "a.mdp")
    assert ".mdp, .csv, .npz, .prism" in refusal(mdpdsl.convert, "a.mdp", "a.xlsx")
    assert os.listdir() == ["a.mdp"] and Path("a.mdp").read_text() == SPEC
