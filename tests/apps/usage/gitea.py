"""One user's ordinary use of Gitea's API."""

import os

from client import Client

user = os.environ["ALICE_USER"]
call = Client("/api/v1", {"Authorization": "token " + os.environ["ALICE_TOKEN"]}).call
call("GET", "/user")

# The repository is public, so its issues are public by design. A draft release is not.
new_repo = {"name": "widget", "description": "A small widget", "auto_init": True, "default_branch": "main"}
repo = "/repos/" + call("POST", "/user/repos", new_repo)["full_name"]
call("GET", repo)
issue = call("POST", f"{repo}/issues", {"title": "It squeaks", "body": "Only when it rains"})["number"]
call("GET", f"{repo}/issues/{issue}")
call("PATCH", f"{repo}/issues/{issue}", {"state": "closed"})

draft = {"tag_name": "v2", "target_commitish": "main", "name": "Second", "body": "Not announced yet", "draft": True}
release = call("POST", f"{repo}/releases", draft)["id"]
assert call("GET", f"{repo}/releases/{release}")["draft"]
assert any(item["id"] == release for item in call("GET", f"{repo}/releases"))
call("GET", f"{repo}/releases/{release}/assets")
call("PATCH", f"{repo}/releases/{release}", {"body": "To be announced on Monday"})

new_org = {"username": "skunkworks", "description": "Plans for next year", "visibility": "private"}
org = call("POST", "/orgs", new_org)["username"]
call("GET", f"/orgs/{org}")
assert any(item["username"] == org for item in call("GET", "/user/orgs"))
assert call("GET", f"/users/{user}/orgs/{org}/permissions")["is_owner"]
call("PATCH", f"/orgs/{org}", {"description": "Plans for the next two years", "visibility": "private"})

call("DELETE", f"/orgs/{org}")
call("DELETE", f"{repo}/releases/{release}")
call("DELETE", repo)
