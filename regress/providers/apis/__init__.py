"""Wire formats. Each is a subclass of `Api` in a module of its own."""

from regress.providers.apis.base import Api
from regress.providers.apis.chat import CHAT
from regress.providers.apis.messages import MESSAGES
from regress.providers.apis.responses import RESPONSES

APIS: dict[str, Api] = {api.name: api for api in (CHAT, RESPONSES, MESSAGES)}
API_AT_PATH = {api.path: api for api in APIS.values()}
