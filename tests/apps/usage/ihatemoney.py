"""One user's ordinary use of I Hate Money's API."""

from client import Client, basic, credentials

user, password = credentials("alice")
call = Client("/api", basic(user, password)).call
project = f"/projects/{user}"
call("GET", project)

member = call("POST", f"{project}/members", form={"name": "Caroline"})
assert call("GET", f"{project}/members/{member}")["name"] == "Caroline"
assert any(item["id"] == member for item in call("GET", f"{project}/members"))
call("PUT", f"{project}/members/{member}", form={"name": "Caroline B", "weight": 2, "activated": "true"})

fields = {"date": "2020-07-01", "what": "Groceries", "payer": member, "payed_for": member, "amount": "42.50"}
bill = call("POST", f"{project}/bills", form=fields)
assert call("GET", f"{project}/bills/{bill}")["what"] == "Groceries"
assert any(item["id"] == bill for item in call("GET", f"{project}/bills"))
call("PUT", f"{project}/bills/{bill}", form={**fields, "what": "Groceries and wine"})
call("GET", f"{project}/statistics")

call("DELETE", f"{project}/bills/{bill}")
call("DELETE", f"{project}/members/{member}")
