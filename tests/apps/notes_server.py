"""Private notes behind Ariadne's GraphQL server, as a test target.

Usage: notes_server.py PORT. The users' tokens come from ALICE_TOKEN and BOB_TOKEN. Two variables switch on flaws:
with READ_LEAK any user can read a note by its id, and with LATE_UPDATE_CHECK another user's update is stored before
it is refused. Deleting another user's note always reports success and does nothing.
"""

import itertools
import os
import sys
from dataclasses import dataclass
from typing import Any
from wsgiref.simple_server import make_server

from ariadne import make_executable_schema
from ariadne.wsgi import GraphQL
from graphql import GraphQLError, GraphQLResolveInfo

Info = GraphQLResolveInfo[dict[str, Any]]

SCHEMA = """
type User { name: String! }
type Note { id: ID!, text: String! }
type Query { me: User, note(id: ID!): Note, notes: [Note!] }
type Mutation {
  createNote(text: String!): Note
  updateNote(id: ID!, text: String!): Note
  deleteNote(id: ID!): Boolean
}
"""
USERS = {f"Bearer {os.environ[f'{name.upper()}_TOKEN']}": name for name in ["alice", "bob"]}


@dataclass
class Note:
    id: str
    owner: str
    text: str


def refusal(code: str) -> GraphQLError:
    return GraphQLError(code.replace("_", " ").capitalize(), extensions={"code": code})


def caller(info: Info) -> str:
    user = USERS.get(info.context["request"].get("HTTP_AUTHORIZATION"))
    if user is None:
        raise refusal("UNAUTHENTICATED")
    return user


class Resolvers:
    """The root value: a field of Query or Mutation is resolved by the method of its name."""

    def __init__(self) -> None:
        self.stored: dict[str, Note] = {}
        self.ids = itertools.count(1)

    def find(self, id: str) -> Note:
        if id not in self.stored:
            raise refusal("NOT_FOUND")
        return self.stored[id]

    def me(self, info: Info) -> dict[str, str]:
        return {"name": caller(info)}

    def note(self, info: Info, id: str) -> Note:
        user, note = caller(info), self.find(id)
        if note.owner != user and "READ_LEAK" not in os.environ:
            raise refusal("FORBIDDEN")
        return note

    def notes(self, info: Info) -> list[Note]:
        user = caller(info)
        return [note for note in self.stored.values() if note.owner == user]

    def createNote(self, info: Info, text: str) -> Note:
        note = Note(owner=caller(info), id=str(next(self.ids)), text=text)
        self.stored[note.id] = note
        return note

    def updateNote(self, info: Info, id: str, text: str) -> Note:
        user, note = caller(info), self.find(id)
        if note.owner == user or "LATE_UPDATE_CHECK" in os.environ:
            note.text = text
        if note.owner != user:
            raise refusal("FORBIDDEN")
        return note

    def deleteNote(self, info: Info, id: str) -> bool:
        user = caller(info)
        if id in self.stored and self.stored[id].owner == user:
            del self.stored[id]
        return True


if __name__ == "__main__":
    application = GraphQL(make_executable_schema(SCHEMA), root_value=Resolvers())
    make_server("127.0.0.1", int(sys.argv[1]), application).serve_forever()
