"""Builds the app as a static site, which loads nothing from anywhere else."""

import gzip
import hashlib
import json
import shutil
from importlib.metadata import version
from pathlib import Path

from oxitriage.errors import BadInput
from oxitriage.files.output import filling
from oxitriage.files.scratch import sweep
from oxitriage.phone.cache import cached, digest
from oxitriage.phone.practice import practice_children
from oxitriage.phone.python_runtime import python_runtime
from oxitriage.phone.shipped import shipped
from oxitriage.phone.toolchain import HERE, WEB, licences, node_modules, run_node
from oxitriage_models import ages
from oxitriage_models.messages import english

LANGUAGES = ("en", "fr", "bn")
LISTING = "files.json"
SERVICE_WORKER = "service-worker.js"
GZIP_SUFFIX = ".gzip"  # Not ".gz", which some hosts decompress in transit.
# What the browser fetches by itself, while the service worker installs.
FIRST_PAGE = (
    "index.html",
    "app.js",
    "app.css",
    "chunk-*.js",
    "*-700-*.woff2",
    "messages/en.json",
    SERVICE_WORKER,
)


def cached_site() -> Path:
    """The site's folder in the user's cache. It is built again only when something in it has changed."""
    python, practice = python_runtime(), practice_children()
    sources = [
        Path(__file__),
        HERE / "shipped.py",
        Path(ages.__file__),
        HERE / "packer/bundle.mjs",
        WEB / "tsconfig.json",
    ]
    sources += (path for part in ("src", "messages", "static") for path in _files(WEB / part))
    inputs = [version("oxitriage").encode(), python.name.encode(), practice.name.encode()]
    inputs += map(Path.read_bytes, sources)

    def make(site: Path) -> None:
        shutil.copytree(WEB / "static", site, dirs_exist_ok=True)
        shutil.copytree(python, site / "python")
        shutil.copytree(practice, site / "practice")
        _write_messages(site / "messages")
        (site / "licences.txt").write_bytes(b"\n\n".join(licences()))
        _bundle(site, f"{version('oxitriage')}+{digest(inputs)[:7]}")
        write_listing(site)

    return cached("site", inputs, make)


def build_site(folder: Path) -> None:
    """Write the site into a new or empty folder, or over an earlier build."""
    earlier = folder / LISTING
    sweep(folder)
    if folder.is_file() or (folder.exists() and any(folder.iterdir()) and not _is_listing(earlier)):
        raise BadInput(f"{folder} holds something other than this app: name a new or empty folder.")
    site = cached_site()
    # The service worker goes last: a phone that sees the new one then finds all of its files.
    with filling(folder, last=SERVICE_WORKER) as draft:
        shutil.copytree(site, draft, dirs_exist_ok=True)


def download_bytes(site: Path) -> int:
    """What a phone fetches to install the app: every packed file, and the first page as it is."""
    first_page = [path for pattern in FIRST_PAGE for path in site.glob(pattern)]
    return sum(path.stat().st_size for path in [*site.rglob(f"*{GZIP_SUFFIX}"), *first_page])


def _is_listing(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(b'{"format": "oxitriage-site"')


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _write_messages(folder: Path) -> None:
    def read(kind: str, language: str) -> dict[str, str]:
        path = WEB / "messages" / f"{kind}.{language}.json"
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    folder.mkdir()
    for language in LANGUAGES:
        messages = {
            "app": read("app", "en") | read("app", language),
            "clinical": {**english(), **read("clinical", language)},
        }
        (folder / f"{language}.json").write_bytes(json.dumps(messages, ensure_ascii=False).encode())


def _bundle(site: Path, app_version: str) -> None:
    constants = site / "shipped.json"
    constants.write_text(json.dumps(shipped(app_version)))
    arguments = (node_modules(), WEB.resolve(), site, constants)
    run_node("bundle the app's script", "node", HERE / "packer/bundle.mjs", *arguments)
    constants.unlink()


def write_listing(site: Path) -> None:
    """Gzip each file, and pin the hashes in the service worker, which installs all of them or none.

    Compressing at build time keeps the download small on any host.
    """
    hashes = {}
    for path in _files(site):
        if path.suffix != GZIP_SUFFIX and path.name not in (SERVICE_WORKER, LISTING):
            data = path.read_bytes()
            hashes[path.relative_to(site).as_posix()] = hashlib.sha256(data).hexdigest()
            path.with_name(path.name + GZIP_SUFFIX).write_bytes(gzip.compress(data, mtime=0))
    listing = {
        "format": "oxitriage-site",
        "version": digest(map(str.encode, hashes.values())),
        "files": hashes,
    }
    (site / LISTING).write_text(json.dumps(listing))
    script = (site / SERVICE_WORKER).read_bytes().splitlines(keepends=True)
    code = b"".join(line for line in script if not line.startswith(b"const LISTING="))
    (site / SERVICE_WORKER).write_bytes(f"const LISTING={json.dumps(listing)};\n".encode() + code)
