"""A team's pytest suite for Gitea's API, in which several users sign in."""

from collections.abc import Iterator
from urllib.error import HTTPError

import pytest
from client import Client, basic, credentials

API = "/api/v1"


def signed_in(user: str) -> Iterator[Client]:
    name, password = credentials(user)
    account = Client(API, basic(name, password))
    token = account.call("POST", f"/users/{name}/tokens", {"name": "pytest", "scopes": ["all"]})
    yield Client(API, {"Authorization": f"token {token['sha1']}"})
    account.call("DELETE", f"/users/{name}/tokens/{token['id']}")


@pytest.fixture(scope="session")
def alice() -> Iterator[Client]:
    yield from signed_in("alice")


@pytest.fixture(scope="session")
def bob() -> Iterator[Client]:
    yield from signed_in("bob")


def private_repository(owner: Client, name: str) -> Iterator[str]:
    created = owner.call("POST", "/user/repos", {"name": name, "description": "Not for others", "private": True})
    path = f"/repos/{created['full_name']}"
    yield path
    owner.call("DELETE", path)


@pytest.fixture
def alices_repository(alice: Client) -> Iterator[str]:
    yield from private_repository(alice, "recipes")


@pytest.fixture
def bobs_repository(bob: Client) -> Iterator[str]:
    yield from private_repository(bob, "garden")


def test_an_issue_can_be_renamed(alice: Client, alices_repository: str) -> None:
    created = alice.call("POST", f"{alices_repository}/issues", {"title": "Too salty", "body": "The soup, mostly"})
    issue = f"{alices_repository}/issues/{created['number']}"
    alice.call("PATCH", issue, {"title": "Far too salty"})
    assert alice.call("GET", issue)["title"] == "Far too salty"


def test_a_milestone_can_be_changed_and_deleted(bob: Client, bobs_repository: str) -> None:
    milestones = f"{bobs_repository}/milestones"
    created = bob.call("POST", milestones, {"title": "Spring", "description": "Sow the beans"})
    milestone = f"{milestones}/{created['id']}"
    bob.call("PATCH", milestone, {"description": "Sow the peas"})
    assert bob.call("GET", milestone)["description"] == "Sow the peas"
    bob.call("DELETE", milestone)
    assert bob.call("GET", milestones) == []


def test_a_private_repository_is_hidden_from_others(alice: Client, bob: Client, alices_repository: str) -> None:
    assert alice.call("GET", alices_repository)["private"]
    with pytest.raises(HTTPError, match="404"):
        bob.call("GET", alices_repository)
