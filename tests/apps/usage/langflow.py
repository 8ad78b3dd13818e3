"""One user's ordinary use of Langflow's API."""

from client import Client, credentials

API = "/api/v1"

user, password = credentials("alice")
token = Client(API).call("POST", "/login", form={"username": user, "password": password})["access_token"]
call = Client(API, {"Authorization": f"Bearer {token}"}).call
call("GET", "/users/whoami")

project = call("POST", "/projects/", {"name": "Support", "description": "Assistants for the help desk"})["id"]
chat = next(group["ChatInput"] for group in call("GET", "/all").values() if "ChatInput" in group)
node = {"id": "ChatInput-1", "type": "genericNode", "data": {"id": "ChatInput-1", "type": "ChatInput", "node": chat}}
graph = {"nodes": [node], "edges": []}
new_flow = {"name": "Greeter", "description": "Says hello", "folder_id": project, "data": graph}
flow = call("POST", "/flows/", new_flow)["id"]
assert call("GET", f"/flows/{flow}")["name"] == "Greeter"
assert any(item["id"] == flow for item in call("GET", "/flows/?header_flows=true&remove_example_flows=true"))
assert call("PATCH", f"/flows/{flow}", {"description": "Says hello politely"})["description"] == "Says hello politely"
call("GET", f"/projects/{project}")
call("PATCH", f"/projects/{project}", {"name": "Help desk", "flows": [flow]})

key = call("POST", "/api_key/", {"name": "Website widget"})
assert any(item["id"] == key["id"] for item in call("GET", "/api_key/")["api_keys"])
widget = Client(API, {"x-api-key": key["api_key"]})
widget.call("POST", f"/run/{flow}", {"input_value": "Where is my parcel?", "output_type": "any"})
message = call("GET", f"/monitor/messages?flow_id={flow}")[0]["id"]
call("GET", f"/monitor/builds?flow_id={flow}")
call("PUT", f"/monitor/messages/{message}", {"text": "Where is my second parcel?"})

call("DELETE", "/monitor/messages", [message])
call("DELETE", f"/api_key/{key['id']}")
call("DELETE", f"/flows/{flow}")
call("DELETE", f"/projects/{project}")
