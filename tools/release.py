"""The release workflow's steps. They need only the standard library and git.

python -m tools.release check v1.2.3
python -m tools.release point v1.2.3 IMAGE@sha256:DIGEST
"""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

BUILDS = "\n  image: Dockerfile\n"
IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (
        ("NAME", "github-actions[bot]"),
        ("EMAIL", "41898282+github-actions[bot]@users.noreply.github.com"),
    )
}


def git(*arguments: str, feed: str = "", **env: str) -> str:
    done = subprocess.run(
        ["git", *arguments],
        input=feed,
        env=os.environ | IDENTITY | env,
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode:
        raise SystemExit(f"git {arguments[0]} failed: {done.stderr.strip()}")
    return done.stdout


def version_of(tag: str) -> tuple[int, ...]:
    if not re.fullmatch(r"v\d+\.\d+\.\d+", tag):
        raise SystemExit(f"{tag} is not a version tag. Write it like v1.2.3.")
    return tuple(map(int, tag[1:].split(".")))


def check(tag: str) -> None:
    version_of(tag)
    source = git("show", "HEAD:regress/__init__.py")
    [version] = re.findall(r'^__version__ = "(.+)"$', source, re.MULTILINE)
    if tag != f"v{version}":
        raise SystemExit(f"The tag is {tag}, but regress.__version__ is {version}. Change one.")


def commit_that_pulls(tag: str, image: str) -> str:
    """A child of HEAD, on no branch: the source keeps building its own Dockerfile."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9._:/-]*@sha256:[0-9a-f]{64}", image):
        raise SystemExit(f"{image!r} does not name an image by its digest.")
    action = git("show", "HEAD:action.yml")
    if action.count(BUILDS) != 1:
        raise SystemExit(f"action.yml has no line `{BUILDS.strip()}` to replace.")
    pulls = action.replace(BUILDS, f"\n  image: docker://{image}\n")
    blob = git("hash-object", "-w", "--stdin", feed=pulls).strip()
    with TemporaryDirectory() as scratch:
        index = str(Path(scratch, "index"))
        git("read-tree", "HEAD", GIT_INDEX_FILE=index)
        git("update-index", "--cacheinfo", f"100644,{blob},action.yml", GIT_INDEX_FILE=index)
        tree = git("write-tree", GIT_INDEX_FILE=index).strip()
    return git("commit-tree", tree, "-p", "HEAD", "-m", f"Pull the image of {tag}").strip()


def point(tag: str, image: str) -> None:
    check(tag)
    major = tag.partition(".")[0]
    commit = commit_that_pulls(tag, image)
    published = re.findall(
        rf"refs/tags/({major}\.\d+\.\d+)-image$", git("ls-remote", "--tags", "origin"), re.MULTILINE
    )
    if tag in published:
        print(f"{tag}-image exists already, and people may have pinned it. Nothing was moved.")
        return
    # This tag keeps the commit reachable for those who pin it, after the major tag has moved on.
    refs = [f"{commit}:refs/tags/{tag}-image"]
    # A fix to an older line must not take everyone back to it.
    if all(version_of(other) < version_of(tag) for other in published):
        refs.append(f"+{commit}:refs/tags/{major}")
    git("push", "--atomic", "origin", *refs)
    print(f"{' and '.join(ref.rpartition('/')[2] for ref in refs)}: {commit}")


def main(arguments: Sequence[str]) -> None:
    match arguments:
        case ["check", tag]:
            check(tag)
        case ["point", tag, image]:
            point(tag, image)
        case _:
            raise SystemExit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
