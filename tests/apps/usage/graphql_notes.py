"""One user's ordinary use of the GraphQL API in notes_server.py."""

import os
from typing import Any

from client import Client

client = Client("", {"Authorization": "Bearer " + os.environ["ALICE_TOKEN"]})


def send(document: str, **variables: str) -> Any:
    """Returns the value of the operation's only field."""
    name = document.split()[1].split("(")[0]
    answer = client.call("POST", "/graphql", {"operationName": name, "query": document, "variables": variables})
    assert "errors" not in answer, answer["errors"]
    (value,) = answer["data"].values()
    return value


CREATE = "mutation CreateNote($text: String!) { createNote(text: $text) { id text } }"
READ = "query Note($id: ID!) { note(id: $id) { id text } }"
LIST = "query Notes { notes { id text } }"
UPDATE = "mutation UpdateNote($id: ID!, $text: String!) { updateNote(id: $id, text: $text) { id text } }"
DELETE = "mutation DeleteNote($id: ID!) { deleteNote(id: $id) }"

send("query Me { me { name } }")
note = send(CREATE, text="Buy a present for Sam")["id"]
assert send(READ, id=note)["text"] == "Buy a present for Sam"
assert any(item["id"] == note for item in send(LIST))
assert send(UPDATE, id=note, text="Wrap the present for Sam")["text"] == "Wrap the present for Sam"
assert send(DELETE, id=note)
