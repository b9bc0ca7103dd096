"""Fetches published models with `sinter pull` and with Hugging Face's client, and compares the two caches.

Usage: pulling.py SINTER [NAME...]
"""

import filecmp
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from huggingface_hub import scan_cache_dir, snapshot_download


def pull(tool: str, name: str, cache: Path) -> tuple[Path, str]:
    """The model's folder, and what the tool said of its downloads."""
    environment = {**os.environ, "HF_HUB_CACHE": str(cache)}
    run = subprocess.run([tool, "pull", name, "--json"], env=environment, capture_output=True, text=True, check=False)
    if run.returncode:
        sys.exit(run.stderr)
    return Path(json.loads(run.stdout)["folder"]), run.stderr


def blob_stamps(cache: Path) -> dict[Path, int]:
    return {blob: blob.stat().st_mtime_ns for blob in cache.glob("models--*/blobs/*")}


def compare(tool: str, name: str, ours: Path, theirs: Path) -> None:
    folder, _ = pull(tool, name, ours)
    files = sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
    reference = Path(snapshot_download(name, cache_dir=theirs, allow_patterns=files))
    assert folder.relative_to(ours) == reference.relative_to(theirs)
    assert filecmp.cmp(folder / "../../refs/main", reference / "../../refs/main", shallow=False)
    for file in files:
        assert (folder / file).readlink() == (reference / file).readlink(), file
        assert filecmp.cmp(folder / file, reference / file, shallow=False), file

    # Each client takes the other's cache as it is.
    before = blob_stamps(ours), blob_stamps(theirs)
    scan = scan_cache_dir(ours)
    assert not scan.warnings and [repo.repo_id for repo in scan.repos] == [name]
    assert Path(snapshot_download(name, cache_dir=ours, allow_patterns=files)) == folder
    assert pull(tool, name, theirs) == (reference, "")
    assert (blob_stamps(ours), blob_stamps(theirs)) == before
    print(f"{name}: the caches agree on {', '.join(files)}")


def main() -> None:
    for name in sys.argv[2:] or ["sentence-transformers/all-MiniLM-L6-v2"]:
        with tempfile.TemporaryDirectory() as folder:
            compare(sys.argv[1], name, Path(folder, "ours"), Path(folder, "theirs"))


if __name__ == "__main__":
    main()
