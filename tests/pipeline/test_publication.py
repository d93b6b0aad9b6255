"""Public files change together, wherever the change is cut short."""

import itertools
import os

import pytest

from pipelines.storage.publication import PUBLIC_FILES, Label, Publication

TABLES = PUBLIC_FILES[:3]


class Killed(BaseException):
    pass


def publish(publication, names, text):
    with publication.edition(Label(data=text)) as folder:
        for name in names:
            (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("old", "new"), [(PUBLIC_FILES, PUBLIC_FILES), (TABLES, PUBLIC_FILES), (PUBLIC_FILES, TABLES)]
)
def test_a_kill_at_any_rename_leaves_one_whole_edition(tmp_path, monkeypatch, old, new):
    publication, replace = Publication(tmp_path / "study"), os.replace
    editions = {"old": dict.fromkeys(old, "old"), "new": dict.fromkeys(new, "new")}
    seen = set()
    for n_survived in itertools.count():
        publish(publication, old, "old")
        calls = itertools.count()

        def mortal(*paths, n_survived=n_survived, calls=calls):
            if next(calls) == n_survived:
                raise Killed
            replace(*paths)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", mortal)
            try:
                publish(publication, new, "new")
                break
            except Killed:
                pass
        present = filter(publication.has, PUBLIC_FILES)
        found = {name: (publication.folder / name).read_text() for name in present}
        assert found == editions[publication.label.data]
        seen.add(publication.label.data)
    assert seen == {"old", "new"}
    assert len(list((publication.folder / ".editions").iterdir())) == 1
