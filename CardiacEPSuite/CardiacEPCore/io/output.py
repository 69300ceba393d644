"""Writing a run's files, all or none, and never over a file of the user's."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from CardiacEPCore.errors import InputError
from CardiacEPCore.runtime.scratch import scratch, sweep

LEDGER = ".cardiac-ep.json"
"""Lists the files that runs wrote here: for each, the job that wrote it and the digests that count as unedited."""


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _move(source: Path, target: Path) -> None:
    try:
        source.replace(target)
    except PermissionError as error:
        # Windows refuses while another program has the file open.
        raise PermissionError(f"{target.name} cannot be replaced. Close it in any other program first.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path of the same name to write; it takes the file's place only if the block succeeds."""
    with scratch(path.parent) as folder:
        yield folder / path.name
        _move(folder / path.name, path)


def _read_ledger(out: Path) -> dict[str, list[str]]:
    try:
        ledger = json.loads((out / LEDGER).read_bytes())
        return {name: list(entry) for name, entry in ledger.items() if (out / name).resolve().is_relative_to(out)}
    except (OSError, ValueError, AttributeError, TypeError):
        return {}  # Without a ledger every file is the user's.


def _write_ledger(out: Path, ledger: dict[str, list[str]]) -> None:
    with replacing(out / LEDGER) as path:
        path.write_text(json.dumps(ledger, indent=1))


def unedited(out: Path, names: Iterable[str]) -> set[str]:
    """Return those of a folder's files that are as a run wrote them."""
    ledger = _read_ledger(out.resolve())
    return {name for name in names if name in ledger and (out / name).is_file() and digest(out / name) in ledger[name]}


def is_unedited(out: Path, name: str) -> bool:
    return bool(unedited(out, [name]))


def check_replaceable(out: Path, names: list[str]) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out.name} is a file, and results need a folder. Choose another.")
    ours = unedited(out, names)
    theirs = [name for name in names if (out / name).exists() and name not in ours]
    if theirs:
        raise InputError(
            f"{', '.join(theirs)} in {out.name} was edited, or was not written by cardiac-ep, and is never "
            "overwritten. Move it, or choose another folder."
        )


def of_other_jobs(out: Path, job: str, names: Iterable[str]) -> dict[str, str]:
    """Return the names under which other jobs' files are kept, when this job writes files of the same names."""
    ledger = _read_ledger(out.resolve())
    theirs = [Path(name) for name in names if ledger.get(name, [job])[:1] != [job] and (out / name).is_file()]
    return {path.as_posix(): path.with_name(f"{ledger[path.as_posix()][0]}-{path.name}").as_posix() for path in theirs}


@contextmanager
def staging(out: Path, job: str) -> Iterator[Path]:
    """Yield an empty folder; if the block succeeds, its files replace those of the same job's last run in `out`.

    Another job's files of the same names are renamed: see `of_other_jobs`.
    """
    out = out.resolve()
    # On the same disk, so that moving in cannot run out of space.
    nearest = next(folder for folder in (out, *out.parents) if folder.is_dir())
    sweep(out.parent)  # The first run into `out` worked there.
    with scratch(nearest) as folder:
        yield folder
        new = {p.relative_to(folder).as_posix(): [job, digest(p)] for p in sorted(folder.rglob("*")) if p.is_file()}
        renamed = of_other_jobs(out, job, new)
        check_replaceable(out, [*new, *renamed.values()])
        old = _read_ledger(out)
        old |= {kept: old[name] for name, kept in renamed.items()}
        stale = [name for name, entry in old.items() if name not in new and entry[:1] == [job]]
        out.mkdir(parents=True, exist_ok=True)
        for name, kept in renamed.items():
            _write_ledger(out, old)
            _move(out / name, out / kept)
        # While files move, both versions count as ours, so a kill leaves a folder that the next run accepts.
        _write_ledger(out, old | {name: entry + old.get(name, [])[1:] for name, entry in new.items()})
        for name in new:
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            _move(folder / name, out / name)
        for name in unedited(out, stale):
            (out / name).unlink()
        _write_ledger(out, {name: entry for name, entry in old.items() if name not in stale} | new)
