"""A model server that follows a script, in every wire API, for testing agents without a key."""

from tiltyard.gateway.apis.conversation import Message, OfferedTool
from tiltyard.gateway.scripted.script import Call, Prompt, Script, Turn
from tiltyard.gateway.scripted.server import ScriptedServer

__all__ = ["Call", "Message", "OfferedTool", "Prompt", "Script", "ScriptedServer", "Turn"]
