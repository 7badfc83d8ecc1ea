"""What PyGithub sends for us, and what the stand-in answers, against GitHub's REST description."""

import json
import re
import subprocess
import tarfile
from dataclasses import dataclass

import pytest
import requests
from jsonschema import Draft202012Validator, FormatChecker

from regress.ci.github.event import Event
from regress.ci.github.hunks import Span
from regress.ci.github.pull_request import GitHubError, PullRequest
from regress.ci.github.suggestions import Suggestion
from tests.support.github import BOT, MAX_COMMENT, REPOSITORY, TOKEN
from tests.support.server import Request, Response

pytestmark = pytest.mark.install
PACKAGE = "@octokit/openapi@24.0.0"
HEAD = "a" * 40
# Any operation can refuse a token, though few of them list these.
REFUSALS = (401, 403)
OPERATIONS = {
    "users/get-authenticated",
    "pulls/get",
    "pulls/list-files",
    "pulls/list-review-comments",
    "pulls/create-review-comment",
    "pulls/update-review-comment",
    "pulls/delete-review-comment",
    "issues/list-events",
    "issues/list-comments",
    "issues/create-comment",
    "issues/update-comment",
    "issues/delete-comment",
}


def with_nulls(node):
    """OpenAPI 3.0's `nullable`, in JSON Schema's words."""
    if node.get("nullable") is True:
        return {"anyOf": [{"type": "null"}, {k: v for k, v in node.items() if k != "nullable"}]}
    return node


@dataclass
class Description:
    document: dict

    def resolved(self, node):
        if "$ref" not in node:
            return node
        *_, kind, name = node["$ref"].split("/")
        return self.document["components"][kind][name]

    def operation(self, request):
        path = request.path.removeprefix("/api/v3")
        # A literal segment wins over a parameter, as in /issues/comments/1.
        for template in sorted(self.document["paths"], key=lambda text: text.count("{")):
            operation = self.document["paths"][template].get(request.method.lower())
            found = re.fullmatch(re.sub(r"\{[^}]+\}", "([^/]+)", template), path)
            if operation and found:
                names = re.findall(r"\{([^}]+)\}", template)
                return operation, dict(zip(names, found.groups(), strict=True))
        raise AssertionError(f"GitHub has no {request.method} {path}")

    def validate(self, value, schema, where):
        whole = schema | {"components": self.document["components"]}
        errors = Draft202012Validator(whole, format_checker=FormatChecker()).iter_errors(value)
        problems = [f"{error.json_path}: {error.message[-200:]}" for error in errors]
        assert not problems, f"{where}: {problems}"

    def check(self, request):
        """Returns the operation's id."""
        operation, in_path = self.operation(request)
        name, response = operation["operationId"], request.response
        declared = {p["name"]: p for p in map(self.resolved, operation.get("parameters", []))}
        for key, value in (in_path | request.query).items():
            assert key in declared, f"{name} takes no {key}"
            self.validate(int(value) if value.isdigit() else value, declared[key]["schema"], name)
        if body := operation.get("requestBody"):
            schema = body["content"][request.headers["content-type"]]["schema"]
            self.validate(request.body, schema, name)
            assert request.body.keys() <= schema["properties"].keys()
        else:
            assert not request.content, f"{name} takes no body"

        reply = operation["responses"].get(str(response.status))
        if reply is None:
            assert response.status in REFUSALS, f"{name} never answers {response.status}"
            reply = {"$ref": "#/components/responses/forbidden"}
        reply = self.resolved(reply)
        assert response.headers.keys() <= reply.get("headers", {}).keys()
        if "content" in reply:
            self.validate(response.body, reply["content"]["application/json"]["schema"], name)
        else:
            assert response.body is None, f"{name} answers with no body"
        return name


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("openapi")
    subprocess.run(["npm", "pack", "--silent", PACKAGE], cwd=folder, check=True)
    return next(folder.glob("*.tgz"))


@pytest.fixture(scope="module", params=["api.github.com", "ghes-3.19"])
def description(request, archive):
    with tarfile.open(archive) as package:
        file = package.extractfile(f"package/generated/{request.param}.json")
        return Description(json.load(file, object_hook=with_nulls))


def client(github, tmp_path, token=TOKEN, number=1):
    github.heads[1] = HEAD
    event = Event(
        name="pull_request",
        workspace=tmp_path,
        repository=REPOSITORY,
        server_url=github.url,
        api_url=github.api_url,
        workflow_run_id="1",
        commit=HEAD,
        branch="change",
        default_branch="trunk",
        pr=number,
    )
    return PullRequest(event, token)


@pytest.mark.parametrize("login", [None, "a-person"])
def test_every_request_and_reply_is_one_that_github_describes(description, github, tmp_path, login):
    github.login = login
    pull_request = client(github, tmp_path)
    for number in range(101):
        github.add_comment(1, f"Remark {number}", "someone")
    github.label(1, "regression-accepted")

    assert pull_request.read_state().labels == ("regression-accepted",)
    assert pull_request.labelled_at("regression-accepted")
    pull_request.keep_comment(["default"], "First.", create=True)
    github.add_comment(1, github.bodies()[-1], login or BOT)
    pull_request.keep_comment(["default"], "Second.", create=True)
    [ours] = github.bodies()[101:]
    assert ours.endswith("Second.")
    github.diffs = lambda head: {"prompt.txt": "@@ -1,2 +1,3 @@\n a\n+b\n c"}
    one, two = (Suggestion("prompt.txt", span, "First.") for span in (Span(1, 1), Span(2, 3)))
    pull_request.keep_suggestions({"default": [one, two]})
    pull_request.keep_suggestions({"default": [two._replace(body="Second.")]})
    [ours] = github.suggestions()
    assert ours["body"].endswith("Second.")

    assert {description.check(request) for request in github.requests} == OPERATIONS
    assert any(request.query.get("page") == "2" for request in github.requests)


def test_refusals_have_the_described_form(description, github, tmp_path):
    with pytest.raises(GitHubError, match="401"):
        client(github, tmp_path, token="expired").read_state()
    with pytest.raises(GitHubError, match="404"):
        client(github, tmp_path, number=2).read_state()
    with pytest.raises(GitHubError, match="422"):
        client(github, tmp_path).keep_comment(["default"], "x" * MAX_COMMENT, create=True)
    github.read_only = True
    with pytest.raises(GitHubError, match="403"):
        client(github, tmp_path).keep_comment(["default"], "Refused.", create=True)
    assert {description.check(request) for request in github.requests} <= OPERATIONS


def test_pages_have_githubs_default_and_largest_size(description, github):
    for number in range(101):
        github.add_comment(1, f"Remark {number}", "someone")
    url = f"{github.api_url}/repos/{REPOSITORY}/issues/1/comments"
    sizes = [
        len(requests.get(url, query, headers={"Authorization": f"token {TOKEN}"}).json())
        for query in ({}, {"per_page": 500})
    ]
    per_page = description.document["components"]["parameters"]["per-page"]
    assert sizes[0] == per_page["schema"]["default"]
    assert f"max {sizes[1]}" in per_page["description"]


@pytest.mark.parametrize(
    ("path", "query", "response", "said"),
    [
        ("pulls/1/remarks", {}, Response(200, []), "GitHub has no"),
        ("issues/1/comments", {"limit": "5"}, Response(200, []), "takes no limit"),
        ("issues/1/comments", {}, Response(201, []), "never answers 201"),
        ("pulls/1", {}, Response(200, {"number": 1}), "required property"),
    ],
)
def test_the_check_itself_notices_a_departure(description, path, query, response, said):
    request = Request("GET", f"/repos/{REPOSITORY}/{path}", query, {}, b"", response=response)
    with pytest.raises(AssertionError, match=said):
        description.check(request)
