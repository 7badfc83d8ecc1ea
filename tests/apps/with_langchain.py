"""A LangChain application that knows nothing of regress."""

from langchain_anthropic import ChatAnthropic
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI, OpenAIEmbeddings


@tool
def look_up(number: int) -> str:
    """Finds the answer to a question."""
    return "yes"


embeddings = OpenAIEmbeddings(model="embedder", check_embedding_ctx_length=False)
MODELS = [
    ChatOpenAI(model="in-code"),
    ChatOpenAI(model="in-code", streaming=True),
    ChatOpenAI(model="in-code", use_responses_api=True),
    ChatOpenAI(model="in-code", use_responses_api=True, streaming=True),
    ChatAnthropic(model="in-code", max_tokens=100),
    ChatAnthropic(model="in-code", max_tokens=100, streaming=True),
]


def answer(question):
    model = MODELS[int(question.split()[1]) % len(MODELS)].bind_tools([look_up])
    embeddings.embed_query(question)
    messages = [HumanMessage(question)]
    while (reply := model.invoke(messages)).tool_calls:
        messages += [reply, *map(look_up.invoke, reply.tool_calls)]
    return reply.text
