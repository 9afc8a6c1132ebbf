"""The rows of `gpupod check --json`."""


def faults(rows):
    return [row for row in rows if row["status"] not in ("ok", "skipped")]


def statuses(rows, id):
    return {row["status"] for row in rows if row["id"] == id}


def assert_only(rows, id, status, words="", subject=None):
    """The one check that is not well is `id`."""
    assert {(row["id"], row["status"]) for row in faults(rows)} == {(id, status)}, faults(rows)
    assert words in faults(rows)[0]["detail"]
    assert subject in (None, ",".join(row["subject"] for row in faults(rows)))
