"""Where corpora are published, and the one call that fetches them."""

import hashlib
import json
import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

import pooch
from huggingface_hub import HfApi
from huggingface_hub.errors import EntryNotFoundError

from sv_utils.cleaning.fetch import fetch
from sv_utils.corpus.languages import known_code, usual_script
from sv_utils.corpus.source import Options, Source
from sv_utils.errors import InputError, require_choice
from sv_utils.files import StrPath, staged_file, write_text
from sv_utils.progress import progress_bar

log = logging.getLogger("sv_utils")

SPRAKBANKEN = "https://spraakbanken.gu.se/resurser/meningsmangder"
_REPOSITORIES = {"fineweb-2": "HuggingFaceFW/fineweb-2", "wikipedia": "wikimedia/wikipedia"}
_WIKIPEDIA_DATE = "20231101"
_SPELLINGS = {"språkbanken": "sprakbanken", "spraakbanken": "sprakbanken", "fineweb2": "fineweb-2"}
_CHECKSUM = re.compile(r"(sha256:)?[0-9a-f]{64}|(md5:)?[0-9a-f]{32}")

Lister = Callable[[str], list[Any]]  # a folder on the Hub → its entries


def download(
    source: str,
    name: str | None = None,
    *,
    checksum: str | None = None,
    split: str | None = None,
    files: int | None = 1,
    cache: StrPath | None = None,
    mirror: str | None = None,
    retries: int = 3,
    progress: bool = True,
) -> list[Path]:
    """Fetch a corpus into the cache, unless it is there, and return its files.

        download("sprakbanken", "webbnyheter2013")
        download("fineweb-2", "swedish")        # split="train" is the large part
        download("wikipedia", "sv", files=None)  # every file, not only the first
        download("https://example.org/text.txt.gz", checksum="sha256:...")

    `mirror` is an address to use in place of Språkbanken's folder or the Hugging Face Hub.
    """
    if retries < 0 or (files is not None and files < 1):
        raise InputError("Ask for at least 1 file, and for 0 or more retries.")
    folder = Path(cache or os.environ.get("SV_UTILS_CACHE") or pooch.os_cache("sv-utils"))
    folder, mirror = folder.expanduser().absolute(), mirror and mirror.rstrip("/")
    get = partial(fetch, checksum=_tidy(checksum), retries=retries, progress=progress)
    kind = _SPELLINGS.get(source.casefold(), source.casefold())
    if split and kind != "fineweb-2":
        raise InputError("Only fineweb-2 has splits. Leave out --split.")

    if kind.startswith(("http://", "https://")):
        if not checksum or name or mirror:
            raise InputError(
                "A URL takes --checksum and no name or mirror. The checksum is the file's SHA-256 "
                "or MD5, from its publisher: without it, a damaged download could not be noticed."
            )
        return [get(source, folder / "url" / _file_name(source))]

    require_choice("The source, if not an http(s) URL,", kind, ["sprakbanken", *_REPOSITORIES])
    name = name or ("webbnyheter2013" if kind == "sprakbanken" else "")
    if not re.fullmatch(r"\w[\w .-]{0,80}", name):
        raise InputError(
            f"{name!r} does not name a language or a corpus. Try: sv-utils download wikipedia sv"
        )
    if kind == "sprakbanken":
        file = name.removesuffix(".xml.bz2") + ".xml.bz2"
        check = None if checksum else partial(_check_packed_xml, progress=progress)
        return [get(f"{mirror or SPRAKBANKEN}/{file}", folder / kind / file, check=check)]

    if checksum:
        raise InputError("The Hub publishes its own checksums. Leave out --checksum.")
    require_choice("The split", split or "test", ("test", "train"))
    hub = HfApi(mirror, token=False)  # the data is public, and a mirror must not get a token
    listing = _hub_listing(kind, name, split or "test", files, folder / kind, hub)
    base = f"{hub.endpoint}/datasets/{_REPOSITORIES[kind]}/resolve/main"
    paths = [get(f"{base}/{p}", folder / kind / p, checksum=sha) for p, sha in listing[:files]]
    if len(paths) < len(listing):
        log.warning(f"This is {len(paths)} of {len(listing)} files. For all, use --files all.")
    return paths


def _tidy(checksum: str | None) -> str | None:
    if checksum is None:
        return None
    if not _CHECKSUM.fullmatch(checksum := checksum.strip().lower()):
        raise InputError("The checksum must be a SHA-256 (64 hexadecimal digits) or an MD5 (32).")
    digits = checksum.rpartition(":")[2]
    return f"{'md5' if len(digits) == 32 else 'sha256'}:{digits}"


def _file_name(url: str) -> str:
    """Safe on every system, different for each URL, and with the ending that tells the format."""
    try:
        name = PurePosixPath(unquote(urlsplit(url).path)).name
    except ValueError as error:
        raise InputError(f"{url} is not a valid URL: {error}.") from None
    safe = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[-100:].rstrip(".")
    return f"{hashlib.sha256(url.encode()).hexdigest()[:12]}-{safe}"


def _check_packed_xml(path: Path, progress: bool) -> None:
    """Språkbanken publishes no checksums. But bzip2 has its own, and XML shows where it ends."""
    source, head, tail = Source(path, Options()), b"", b""
    with path.open("rb") as raw:
        if raw.read(3) != b"BZh":
            raise InputError("the answer is not a bzip2 file. It may be a network's login page.")
    with progress_bar("Checking", path.stat().st_size, "B", progress) as bar:
        for chunk in source.chunks():
            head, tail = head or chunk, (tail + chunk[-200:])[-200:]
            bar.update(source.bytes_read - bar.n)
    root = re.search(rb"<(\w+)", head)
    if not root or not tail.rstrip().endswith(b"</" + root[1] + b">"):
        raise InputError("the XML is cut short.")


def _hub_listing(
    kind: str, language: str, split: str, files: int | None, folder: Path, hub: HfApi
) -> list[list[str]]:
    """The path and checksum of each file. It is saved, so that cached files need no network."""
    saved = folder / f".{language.casefold()}.{split}.json"
    with suppress(FileNotFoundError, ValueError):
        listing = json.loads(saved.read_bytes())
        if all((folder / path).is_file() for path, _ in listing[:files]):
            return listing

    def entries(path: str) -> list[Any]:
        try:
            return list(hub.list_repo_tree(_REPOSITORIES[kind], path, repo_type="dataset"))
        except EntryNotFoundError:
            return []
        except Exception as error:  # its HTTP library differs between versions
            raise InputError(
                f"Could not list {_REPOSITORIES[kind]} on {hub.endpoint}. "
                f"Check the connection and try again. The fault: {error}"
            ) from error

    with staged_file(saved) as scratch:
        if kind == "fineweb-2":
            found = entries(f"{_fineweb_folder(language, entries)}/{split}")
            advice = "Small languages have only --split train."
        else:
            found = _wikipedia_entries(language, entries)
            advice = "Give the code that begins its address, as sv in sv.wikipedia.org."
        listing = sorted(
            [entry.path, f"sha256:{entry.lfs.sha256}"]
            for entry in found
            if re.fullmatch(r"(\w[\w.-]*/)+[\w-]+\.parquet", entry.path) and entry.lfs
        )
        if not listing:
            raise InputError(f"{kind} has no files for {language!r}. {advice}")
        write_text(scratch, json.dumps(listing))
    return listing


def _wikipedia_entries(language: str, entries: Lister) -> list[Any]:
    """As typed first, because Wikipedia has codes of its own, such as simple and zh-yue."""
    found = entries(f"{_WIKIPEDIA_DATE}.{language.lower()}")
    if not found and (code := known_code(language)):
        found = entries(f"{_WIKIPEDIA_DATE}.{'no' if code == 'nb' else code}")
    return found


def _fineweb_folder(language: str, entries: Lister) -> str:
    """FineWeb-2 names a folder by a three-letter code and a script: data/swe_Latn."""
    if re.fullmatch(r"[a-z]{3}_[A-Z][a-z]{3}", language):
        return f"data/{language}"
    code = known_code(language) or language
    code = "nb" if code == "no" else code
    names = [PurePosixPath(entry.path).name for entry in entries("data")]
    names = [n for n in names if n.count("_") == 1 and (known_code(n) or n[:3]) == code]
    names = [name for name in names if name.endswith(f"_{usual_script(code)}")] or names
    if len(names) != 1:
        raise InputError(
            f"fineweb-2 has {len(names) or 'no'} folders for {language!r}. Give one by its name, "
            f"such as {' or '.join(names) or 'swe_Latn'}. For English, use wikipedia."
        )
    return f"data/{names[0]}"
