"""GitHub's objects, with every field that its REST description requires.

PyGithub fetches an object again when it reads a field that is missing, so a thin reply would
change which requests are sent. A field that nothing here cares about holds a placeholder.
"""

from datetime import UTC, datetime, timedelta


def now(ago=timedelta()):
    return (datetime.now(UTC) - ago).strftime("%Y-%m-%dT%H:%M:%SZ")


def _all(value, names):
    return dict.fromkeys(names.split(), value)


def _resource(url, links="", number=1):
    below = {f"{name}_url": f"{url}/{name}" for name in links.split()}
    return {"id": number, "node_id": f"node{number}", "url": url, **below}


def error(message, **details):
    return {"message": message, "documentation_url": "https://docs.github.com/rest", **details}


def user(api, login):
    links = """avatar events followers following gists html organizations received_events repos
        starred subscriptions"""
    return _resource(f"{api}/users/{login.removesuffix('[bot]')}", links) | {
        "login": login,
        "type": "Bot" if login.endswith("[bot]") else "User",
        "gravatar_id": "",
        "site_admin": False,
    }


def profile(api, login):
    return (
        user(api, login)
        | _all(None, "bio blog company email hireable location name")
        | _all(0, "followers following public_gists public_repos")
        | _all(now(), "created_at updated_at")
    )


def repository(api, full_name):
    owner, name = full_name.split("/")
    links = """archive assignees blobs branches clone collaborators comments commits compare
        contents contributors deployments downloads events forks git git_commits git_refs git_tags
        hooks html issue_comment issue_events issues keys labels languages merges milestones
        notifications pulls releases ssh stargazers statuses subscribers subscription svn tags
        teams trees"""
    return (
        _resource(f"{api}/repos/{full_name}", links)
        | {"name": name, "full_name": full_name, "owner": user(api, owner)}
        | {"default_branch": "trunk"}
        | _all(None, "description homepage language license mirror_url")
        | _all(now(), "created_at pushed_at updated_at")
        | _all(False, "archived disabled fork private")
        | _all(False, "has_downloads has_issues has_pages has_projects has_wiki")
        | _all(0, "forks forks_count open_issues open_issues_count size")
        | _all(0, "stargazers_count watchers watchers_count")
    )


def pull_request(api, full_name, number, head, labels):
    repo, author = repository(api, full_name), user(api, "someone")
    url = f"{repo['url']}/pulls/{number}"

    def side(ref, sha):
        return {"label": ref, "ref": ref, "sha": sha, "repo": repo, "user": repo["owner"]}

    def label(name):
        return (
            _resource(f"{repo['url']}/labels/{name}")
            | {"name": name, "color": "ededed", "default": False}
            | _all(None, "archived_at archived_by description")
        )

    links = "comments commits html review_comment review_comments statuses"
    return (
        _resource(url, f"{links} diff patch", number)
        | {
            "number": number,
            "issue_url": f"{repo['url']}/issues/{number}",
            "head": side("change", head),
            "base": side(repo["default_branch"], "0" * 40),
            "labels": [label(name) for name in labels],
            "user": author,
            "title": "A change",
            "state": "open",
            "author_association": "MEMBER",
            "mergeable_state": "unknown",
            "_links": _all({"href": url}, f"{links} issue self"),
        }
        | _all(None, "assignee auto_merge body closed_at milestone")
        | _all(None, "merge_commit_sha mergeable merged_at merged_by")
        | _all(now(), "created_at updated_at")
        | _all(False, "locked maintainer_can_modify merged")
        | _all(0, "additions changed_files comments commits deletions review_comments")
    )


def comment(api, full_name, number, pr, body, login):
    issues = f"{api}/repos/{full_name}/issues"
    return (
        _resource(f"{issues}/comments/{number}", "html", number)
        | {"issue_url": f"{issues}/{pr}", "body": body, "user": user(api, login)}
        | _all(now(), "created_at updated_at")
    )


def review_comment(api, full_name, number, pr, posted, login):
    pulls = f"{api}/repos/{full_name}/pulls"
    return (
        _resource(f"{pulls}/comments/{number}", "html", number)
        | {"pull_request_url": f"{pulls}/{pr}", "pull_request_review_id": number}
        | {"user": user(api, login), "author_association": "NONE", "diff_hunk": ""}
        | {"_links": _all({"href": pulls}, "self html pull_request")}
        | {"start_line": None, "start_side": None, "original_commit_id": posted["commit_id"]}
        | _all(now(), "created_at updated_at")
        | posted
    )


def changed_file(api, full_name, path, patch):
    return (
        {"sha": "0" * 40, "filename": path, "status": "modified", "patch": patch}
        | _all(f"{api}/repos/{full_name}/contents", "blob_url raw_url contents_url")
        | _all(0, "additions deletions changes")
    )


def labeled_event(api, full_name, number, name):
    return (
        _resource(f"{api}/repos/{full_name}/issues/events/{number}", number=number)
        | {"event": "labeled", "label": {"name": name, "color": "ededed"}}
        | {"actor": user(api, "someone"), "created_at": now()}
        | _all(None, "commit_id commit_url performed_via_github_app")
    )
