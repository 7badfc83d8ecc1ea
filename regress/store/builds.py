"""Some services build every branch that is pushed. The data branch has nothing to build."""

import re
from collections.abc import Collection

# Cloudflare Pages obeys it only at the start of a commit's message.
SKIP_MARK = "[skip ci]"
# Vercel obeys no mark, only this file on the branch that was pushed.
VERCEL = "vercel.json"
_NO_DEPLOYMENTS = b'{"git": {"deploymentEnabled": false}}\n'
_NOT_A_SITE = re.compile(
    r"(data|regress|status)/|dashboard/(.*\.(py|css)|VERSION)$|requirements\.txt$|\.|.*\.md$"
)


def opt_outs(paths: Collection[str]) -> dict[str, bytes]:
    """The files to add. None on a branch with other uses, which someone may mean to deploy."""
    is_only_data = VERCEL not in paths and all(map(_NOT_A_SITE.match, paths))
    return {VERCEL: _NO_DEPLOYMENTS} if is_only_data else {}
