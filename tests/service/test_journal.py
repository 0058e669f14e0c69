import time
from contextlib import closing

import pytest

from edgeface.config import JournalSettings
from edgeface.errors import EdgefaceError
from edgeface.records import Event
from edgeface.service.journal import Journal, check_journal, erase_person
from edgeface.transport.messages import HISTORY_PAGE


@pytest.fixture
def settings(tmp_path):
    return JournalSettings(path=tmp_path / "state/journal.sqlite")


def run(settings, start, people, worker="w"):
    journal = Journal(settings, worker, start)
    journal.tick(0)
    for seq, person in enumerate(people, 1):
        fields = {"id": f"{start}-{seq}", "start": start, "seq": seq, "person": person}
        journal.append(
            Event(type="identified", camera="door", time="", box=(1, 2, 3, 4), tags=("hat",), **fields)
        )
    return closing(journal)


def ids(journal, after=None, until=None, last=None):
    return [event.id for event in journal.read(after, until, last)]


def test_runs_are_read_in_order_and_workers_apart(settings):
    with run(settings, "f", "ab"), run(settings, "e", ""), run(settings, "d", "z", "other"):
        pass
    with run(settings, "c", "abc") as journal:
        assert ids(journal) == ["f-1", "f-2", "c-1", "c-2", "c-3"]
        assert ids(journal, "f-1", "c-1") == ["f-2", "c-1"]
        assert ids(journal, "e-0") == ["c-1", "c-2", "c-3"]
        assert ids(journal, "f-1", "e-0") == ["f-2"]
        assert ids(journal, last=2) == ["c-2", "c-3"]


def test_it_is_private_marked_as_history_and_holds_no_looks(settings):
    with run(settings, "a", "x" * 600) as journal:
        events = journal.read(None, None, None)
        assert all(path.stat().st_mode & 0o077 == 0 for path in settings.path.parent.iterdir())
    assert len(events) == HISTORY_PAGE
    assert {(event.history, event.box, event.tags) for event in events} == {(True, None, ())}


def test_old_events_go(settings, monkeypatch):
    now_s = time.time()
    for start, days_ago in (("a", 8), ("b", 6), ("c", 0)):
        monkeypatch.setattr(time, "time", lambda days=days_ago: now_s - 86400 * days)
        with run(settings, start, "x") as journal:
            kept = ids(journal)
    assert kept == ["b-1", "c-1"]


def test_erasing_leaves_no_trace_in_any_file_of_a_journal_in_use(settings):
    with run(settings, "a", ["Zoë O'Gone", "stays", None] * 400) as journal:
        assert erase_person(settings.path, "Zoë O'Gone") == 400
        stored = b"".join(path.read_bytes() for path in settings.path.parent.iterdir())
        assert b"O'Gone" not in stored and b"stays" in stored
        journal.append(Event(type="unknown", camera="door", time="", id="a-1201", seq=1201))
        assert ids(journal, last=1) == ["a-1201"] and journal.errors == 0


def test_a_journal_that_is_off_writes_nothing(settings):
    with run(JournalSettings(enabled=False, path=settings.path), "a", "x") as journal:
        with pytest.raises(EdgefaceError, match="is off"):
            ids(journal)
        assert erase_person(settings.path, "x") == 0 and not settings.path.parent.exists()


def test_a_damaged_journal_is_counted_and_recovers_when_deleted(settings):
    settings.path.parent.mkdir()
    settings.path.write_bytes(b"damaged" * 1000)
    with pytest.raises(EdgefaceError, match="delete the file"):
        check_journal(settings.path)
    with run(settings, "a", "x") as journal:
        assert journal.errors > 0
        settings.path.unlink()
        journal.append(Event(type="unknown", camera="door", time="", id="a-2", seq=2))
        assert ids(journal) == ["a-2"]
